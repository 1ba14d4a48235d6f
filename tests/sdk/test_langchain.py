import asyncio
import json
from datetime import datetime

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Interrupt

from reviewqueue_client import AsyncHumanReviewQueue
from reviewqueue_client.langchain import CannotResume, areview_interrupts, review_interrupts
from tests.support.site import eventually

CONFIG = {"configurable": {"thread_id": "1"}}


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *args, **kwargs):
        return self


class Run:
    """A real agent, paused on a call to `pay` for each payee."""

    def __init__(self, mode, payees, **gate):
        def pay(to: str, euros: int, when: datetime | None = None):
            """Pay a customer."""
            self.paid.append((to, euros))
            return "paid"

        self.paid = []
        calls = [
            {"id": f"call-{number}", "name": "pay", "args": {"to": to, "euros": 120}}
            for number, to in enumerate(payees)
        ]
        self.agent = create_agent(
            ScriptedModel(messages=iter([AIMessage("", tool_calls=calls), "Done."])),
            [pay],
            middleware=[HumanInTheLoopMiddleware({"pay": gate or True}, interrupt_mode=mode)],
            checkpointer=InMemorySaver(),
        )
        self.paused = self.agent.invoke({"messages": ["Pay them."]}, CONFIG)

    def resume(self, command):
        """Return what the model was told of each call."""
        messages = self.agent.invoke(command, CONFIG)["messages"]
        assert messages[-1].content == "Done."
        told = [message for message in messages if isinstance(message, ToolMessage)]
        return sorted(told, key=lambda message: message.tool_call_id)


@pytest.fixture(params=["batched", "per_call"])
def run(request):
    return lambda *payees, **gate: Run(request.param, payees, **gate)


def pending(reviewer, count):
    eventually(lambda: len(reviewer.list_cases(status="pending")) == count)
    cases = reviewer.list_cases(status="pending", include_candidate=True)
    return {json.loads(case.candidate_text)["to"]: case.case_id for case in cases}


def test_each_call_gets_its_own_decision(run, producer, reviewer, manager, background):
    paused = run("Ada", "Bo", "Cy")
    command = background(review_interrupts, producer, paused.paused, timeout=30)
    cases = pending(reviewer, 3)
    reviewer.decide(cases["Cy"], reviewer_id="ann", action="approve")
    reviewer.decide(cases["Ada"], reviewer_id="ann", action="reject", reason="Paid already")
    manager.edit(cases["Bo"], '{"to": "Bo", "euros": 12}')
    told = paused.resume(command.result())
    assert sorted(paused.paid) == [("Bo", 12), ("Cy", 120)]
    assert [message.status for message in told] == ["error", "success", "success"]
    assert told[0].content.endswith("Paid already")


def test_a_case_shows_the_tool_its_arguments_and_the_allowed_decisions(run, producer, api):
    paused = run("Zoë", allowed_decisions=["approve", "reject", "respond"], description="Payout")
    review_interrupts(producer, paused.paused, timeout=0, prompt="Pay them.", priority="high")
    [case] = api.collect("/cases", {"include_candidate": True})
    assert case["candidate_text"] == '{\n  "to": "Zoë",\n  "euros": 120\n}'
    assert case["context"]["tool"] == {"name": "pay", "description": "Payout"}
    assert case["context"]["actions"] == ["approve", "reject"]
    assert (case["context"]["prompt"], case["priority"]) == ("Pay them.", "high")


@pytest.mark.parametrize(
    ("limit", "why"), [({"timeout": 0}, "timed out"), ({"ttl_seconds": 1}, "expired")]
)
def test_a_call_that_nobody_decides_is_rejected(run, producer, limit, why):
    paused = run("Ada")
    [told] = paused.resume(review_interrupts(producer, paused.paused, **limit))
    assert (paused.paid, told.status) == ([], "error")
    assert why in told.content


def test_two_equal_calls_are_two_cases_and_so_are_two_runs(run, producer):
    for paused in run("Ada", "Ada"), run("Ada"):
        review_interrupts(producer, paused.paused, timeout=0)
    assert len(producer.list_cases()) == 3


def test_a_node_that_runs_again_makes_no_duplicate_and_gets_the_same_answer(
    run, producer, reviewer, background
):
    runs = iter(range(100))
    paused = run(
        "Ada", allowed_decisions=["approve", "reject"], description=lambda *_: f"Run {next(runs)}"
    )
    first = background(review_interrupts, producer, paused.paused, timeout=30)
    reviewer.decide(pending(reviewer, 1)["Ada"], reviewer_id="ann", action="approve")
    again = paused.agent.invoke(None, CONFIG)
    assert again["__interrupt__"][0].value != paused.paused["__interrupt__"][0].value
    for form in again, again["__interrupt__"], paused.agent.get_state(CONFIG):
        assert review_interrupts(producer, form, timeout=30) == first.result()
    paused.resume(first.result())
    assert (paused.paid, len(producer.list_cases())) == ([("Ada", 120)], 1)


@pytest.mark.parametrize(
    ("edit", "fits"),
    [
        ({"euros": "lots"}, False),
        ({"euros": 1, "when": "tomorrow"}, False),
        ({"euros": 1, "when": "2030-01-01T09:00"}, True),
    ],
)
def test_an_edit_runs_only_if_it_fits_the_tool_and_wedges_nothing(
    run, producer, reviewer, manager, background, edit, fits
):
    paused = run("Ada")
    command = background(review_interrupts, producer, paused.paused, timeout=30)
    manager.edit(pending(reviewer, 1)["Ada"], json.dumps({"to": "Ada", **edit}))
    [told] = paused.resume(command.result())
    assert (paused.paid, told.status) == (([("Ada", 1)], "success") if fits else ([], "error"))


def test_a_refusal_is_never_passed_off_as_a_response(run, producer):
    paused = run("Ada", allowed_decisions=["approve", "respond"])
    with pytest.raises(CannotResume, match="lack 'reject'"):
        review_interrupts(producer, paused.paused, timeout=0)


def test_a_tool_that_cannot_be_approved_is_not_queued(run, producer):
    with pytest.raises(CannotResume, match="neither approve nor edit"):
        review_interrupts(producer, run("Ada", allowed_decisions=["respond"]).paused)
    assert producer.list_cases() == []


@pytest.mark.parametrize(
    ("paused", "message"),
    [
        ({"messages": []}, "not waiting"),
        ([Interrupt("Your age?", "id")], "not from HumanInTheLoop"),
    ],
)
def test_anything_but_a_tool_approval_is_refused(producer, paused, message):
    with pytest.raises(CannotResume, match=message):
        review_interrupts(producer, paused)


def test_an_asyncio_program_awaits_the_same_command(run, site, tenant, reviewer, background):
    async def scenario():
        async with AsyncHumanReviewQueue(site.url, token) as queue:
            return await areview_interrupts(queue, paused.paused, timeout=30)

    paused, token = run("Ada"), tenant.token("submit")
    command = background(asyncio.run, scenario())
    reviewer.decide(pending(reviewer, 1)["Ada"], reviewer_id="ann", action="approve")
    paused.resume(command.result())
    assert paused.paid == [("Ada", 120)]
