"""Answer the interrupts of LangChain's HumanInTheLoopMiddleware with people's decisions.

result = agent.invoke(question, config)
while "__interrupt__" in result:
    result = agent.invoke(review_interrupts(queue, result, timeout=600), config)
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any, Protocol
from uuid import UUID

from jsonschema import Draft202012Validator, FormatChecker
from langgraph.types import Command, Interrupt
from pydantic import AnyUrl, TypeAdapter, ValidationError
from referencing import Registry

from reviewqueue_client.cases import Cases, Deadline
from reviewqueue_client.errors import CannotResume, Invalid
from reviewqueue_client.protocol import Json, Operation
from reviewqueue_client.queues import awaitable, blocking
from reviewqueue_client.records import HumanReviewCase, Outcome, Priority
from reviewqueue_client.reviewing import conclude

__all__ = ["CannotResume", "areview_interrupts", "review_interrupts"]

_UNDECIDED = {
    "expired": "The request expired before anyone reviewed it.",
    "withdrawn": "The request timed out or was withdrawn, and was not approved.",
}
_BAD_EDIT = "The reviewer edited the arguments into a form that the tool does not take."
_FORMATS = {
    "date": date,
    "date-time": datetime,
    "duration": timedelta,
    "time": time,
    "uri": AnyUrl,
    "uuid": UUID,
}


class _HasInterrupts(Protocol):
    @property
    def interrupts(self) -> Sequence[Interrupt[Any]]: ...


Paused = Mapping[str, Any] | _HasInterrupts | Sequence[Interrupt[Any]]


@dataclass(frozen=True, repr=False)
class _ToolCall:
    interrupt: Interrupt[Any]
    position: int | None  # in a batched interrupt; None in a per-call one
    request: Json
    allowed: Sequence[str]

    @property
    def name(self) -> str:
        return str(self.request["name"])

    @property
    def case_id(self) -> str:
        """The same for a node that runs again, and for no other call.

        Auditors see ids. They do not see the interrupt's, which keeps the arguments unguessable.
        """
        identity = [self.interrupt.id, self.position, self.name, self.request["args"]]
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
        return f"tool_{digest.hexdigest()[:32]}"


def _review_interrupts(
    cases: Cases,
    paused: Paused,
    *,
    timeout: float | None = None,
    tenant_id: str = "",
    request_id: str = "",
    priority: Priority | None = None,
    ttl_seconds: float | None = None,
    prompt: str | None = None,
) -> Operation[Command[Any]]:
    """Queue each paused tool call as a case, wait for them all, and build the resume command.

    `paused` is what `invoke` returned, a state snapshot, or their interrupts. A call that is
    rejected, expires, or is undecided after `timeout` seconds does not run.
    """
    deadline = Deadline(timeout)
    calls = [call for interrupt in _interrupts(paused) for call in _tool_calls(interrupt)]
    for call in calls:
        if not {"approve", "edit"} & set(call.allowed):
            raise CannotResume(f"the tool {call.name!r} allows neither approve nor edit")
    # All are queued before any is awaited, so that people can take them in any order.
    queued: list[HumanReviewCase] = []
    for call in calls:
        context = {
            "tool": {"name": call.name, "description": call.request.get("description", "")},
            "actions": [*(kind for kind in ("approve", "edit") if kind in call.allowed), "reject"],
            **({"prompt": prompt} if prompt else {}),
        }
        try:
            case = yield from cases.enqueue_case(
                case_id=call.case_id,
                candidate_text=json.dumps(call.request["args"], indent=2, ensure_ascii=False),
                evidence_refs=[f"tool://{call.name}"],
                source_kind="tool_call",
                metadata={"interrupt_id": call.interrupt.id},
                context=context,
                tenant_id=tenant_id,
                request_id=request_id,
                priority=priority,
                ttl_seconds=ttl_seconds,
            )
        except Invalid as refusal:
            if refusal.code != "conflict":
                raise
            # The id stands for the tool and its arguments, so only the wording has changed.
            case = yield from cases.get_case(call.case_id, tenant_id=tenant_id)
        queued.append(case)
    outcomes = []
    for case in queued:
        outcomes.append((yield from conclude(cases, case, deadline, resumed=True)))  # noqa: PERF401
    resume: Json = {}
    for call, outcome in zip(calls, outcomes, strict=True):
        decision = _decision(call, outcome)
        if decision["type"] not in call.allowed:
            # "respond" is no way out: the model would take it for the tool's success.
            raise CannotResume(
                f"the call to {call.name!r} cannot go ahead, and its allowed_decisions lack "
                f"{decision['type']!r}: the graph stays paused"
            )
        if call.position is None:
            resume[call.interrupt.id] = decision
        else:
            resume.setdefault(call.interrupt.id, {"decisions": []})["decisions"].append(decision)
    return Command(resume=resume)


review_interrupts = blocking(_review_interrupts)
areview_interrupts = awaitable(_review_interrupts)


def _interrupts(paused: Paused) -> Sequence[Interrupt[Any]]:
    # A state snapshot is a named tuple, so the attribute is tried before the sequence.
    found: Any = getattr(paused, "interrupts", paused)
    interrupts: Sequence[Interrupt[Any]] = (
        found.get("__interrupt__", ()) if isinstance(found, Mapping) else found
    )
    if not interrupts:
        raise CannotResume("the graph is not waiting on an interrupt")
    return interrupts


def _tool_calls(interrupt: Interrupt[Any]) -> Iterator[_ToolCall]:
    match interrupt.value:
        case {"action_requests": requests, "review_configs": configs}:
            for position, (request, config) in enumerate(zip(requests, configs, strict=True)):
                yield _ToolCall(interrupt, position, request, config["allowed_decisions"])
        case {"type": "tool_approval"}:
            yield _ToolCall(interrupt, None, interrupt.value, _allowed(interrupt.response_schema))
        case _:
            raise CannotResume(f"interrupt {interrupt.id} is not from HumanInTheLoopMiddleware")


def _allowed(schema: Any) -> list[str]:
    """Read the allowed decisions of a per-call interrupt from its response schema."""
    match schema:
        case {"discriminator": {"mapping": kinds}}:
            return list(kinds)
        case {"properties": {"type": {"const": kind}}}:
            return [kind]
    raise CannotResume("a tool_approval interrupt came without its response_schema")


def _decision(call: _ToolCall, outcome: Outcome) -> Json:
    if outcome.text is None:
        message = _UNDECIDED.get(outcome.status, outcome.reason)
        return {"type": "reject", **({"message": message} if message else {})}
    if not outcome.edited and "approve" in call.allowed:
        return {"type": "approve"}
    edit = {"type": "edit", "edited_action": {"name": call.name, "args": json.loads(outcome.text)}}
    # LangGraph raises on an edit that does not fit, and would on every replay of it.
    if isinstance(schema := call.interrupt.response_schema, dict):
        validator = Draft202012Validator(schema, registry=Registry(), format_checker=_formats())
        if not validator.is_valid(edit):
            return {"type": "reject", "message": _BAD_EDIT}
    return edit


def _formats() -> FormatChecker:
    """Check formats as the tool will. jsonschema passes most of them unread, lacking its extras."""
    checker = FormatChecker()
    for name, kind in _FORMATS.items():
        checker.checks(name, raises=ValidationError)(partial(_parses, kind))
    return checker


def _parses(kind: type, value: object) -> bool:
    if isinstance(value, str):  # a format says nothing of other types
        TypeAdapter(kind).validate_python(value)
    return True
