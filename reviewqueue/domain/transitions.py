"""The state table. Buttons, keys, the API and the commands all derive from it.

Skipping and undoing are not here because they are not decisions: see `leases` and `voting`.
"""

from collections.abc import Set
from dataclasses import dataclass

from reviewqueue.domain.refusals import Invalid, WrongState
from reviewqueue.models import Action, Item, Kind, Status

CASES = frozenset({Kind.CASE})
LINES = frozenset({Kind.ADJUDICATION})
BOTH = CASES | LINES


@dataclass(frozen=True)
class Transition:
    action: Action
    kinds: Set[Kind]
    target: Status
    sources: Set[Status] = frozenset({Status.PENDING})
    # The rest describes the choices that a reviewer makes.
    key: str = ""
    label: str = ""
    consequence: str = ""
    asks_reason: bool = False
    needs_quorum: bool = False
    lets_new_content_through: bool = False


TRANSITIONS: dict[str, Transition] = {
    transition.action: transition
    for transition in (
        Transition(
            Action.APPROVE,
            CASES,
            Status.APPROVED,
            key="y",
            label="Approve",
            consequence="The text may go out",
            needs_quorum=True,
            lets_new_content_through=True,
        ),
        Transition(
            Action.REJECT,
            CASES,
            Status.REJECTED,
            key="n",
            label="Reject",
            consequence="The text never goes out",
            asks_reason=True,
        ),
        Transition(
            Action.REQUEST_RETRY,
            CASES,
            Status.RETRY_REQUESTED,
            key="r",
            label="Request retry",
            consequence="The program tries again",
            asks_reason=True,
        ),
        Transition(
            Action.INCUMBENT,
            LINES,
            Status.DENIED,
            key="i",
            label="Keep incumbent",
            consequence="The agent keeps its current value",
            needs_quorum=True,
        ),
        Transition(
            Action.CHALLENGER,
            LINES,
            Status.AFFIRMED,
            key="c",
            label="Take challenger",
            consequence="The agent believes the new value",
            needs_quorum=True,
            lets_new_content_through=True,
        ),
        Transition(
            Action.ABSTAIN,
            LINES,
            Status.ABSTAINED,
            key="a",
            label="Abstain",
            consequence="Both claims are kept; the agent has no settled value",
            needs_quorum=True,
        ),
        Transition(Action.RELEASE, CASES, Status.RELEASED, {Status.APPROVED}),
        Transition(Action.EXPIRE, BOTH, Status.EXPIRED),
        Transition(Action.WITHDRAW, BOTH, Status.WITHDRAWN, {Status.PENDING, Status.APPROVED}),
        # Steps on the way to a decision.
        Transition(Action.EDIT, CASES, Status.PENDING),
        Transition(Action.VOTE, BOTH, Status.PENDING),
        # What a bridge reports of a mirrored item.
        Transition(Action.SETTLE_ELSEWHERE, BOTH, Status.SETTLED_ELSEWHERE),
        Transition(
            Action.RELEASE_ELSEWHERE,
            CASES,
            Status.RELEASED,
            {Status.APPROVED, Status.SETTLED_ELSEWHERE},
        ),
    )
}


def choices(kind: str) -> list[Transition]:
    """What a reviewer may choose for this kind of item."""
    return [each for each in TRANSITIONS.values() if each.key and kind in each.kinds]


def allows(item: Item, action: str) -> bool:
    transition = TRANSITIONS[action]
    return item.kind in transition.kinds and item.status in transition.sources


def check(item: Item, action: str) -> Transition:
    transition = TRANSITIONS[action]
    if item.kind not in transition.kinds:
        raise Invalid("action", f"{action} does not apply to this kind of item")
    if item.status not in transition.sources:
        if action == Action.RELEASE and item.status != Status.RELEASED:
            raise WrongState("review case is not approved", item.status)
        raise already(item, item.status)
    return transition


def already(item: Item, status: str) -> WrongState:
    """In director-ai's words, which programs that came from it may match on."""
    noun = "review case" if item.is_case else "adjudication"
    return WrongState(f"{noun} is already {status}", status)
