"""Let a person approve, edit or reject an agent's payout before it runs.

Needs REVIEWQUEUE_URL, REVIEWQUEUE_TOKEN and reviewqueue-client[langchain].
"""

from typing import Any, Self

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from reviewqueue_client import HumanReviewQueue
from reviewqueue_client.langchain import review_interrupts


def pay(to: str, euros: int) -> str:
    """Pay a customer."""
    return f"Paid {euros} euros to {to}."


class ScriptedModel(GenericFakeChatModel):
    """Stands in for your chat model, so that this runs without an API key."""

    def bind_tools(self, *args: Any, **kwargs: Any) -> Self:
        return self


call = {"id": "call-1", "name": "pay", "args": {"to": "Ada", "euros": 120}}
agent = create_agent(
    ScriptedModel(messages=iter([AIMessage("", tool_calls=[call]), "Done."])),
    tools=[pay],
    middleware=[HumanInTheLoopMiddleware({"pay": True})],
    checkpointer=InMemorySaver(),
)
config = {"configurable": {"thread_id": "refund-1"}}

with HumanReviewQueue() as queue:
    result = agent.invoke({"messages": ["Refund Ada's order."]}, config)
    while "__interrupt__" in result:
        result = agent.invoke(review_interrupts(queue, result, timeout=300), config)

print(result["messages"][-2].content)
