"""Decisions that take effect at once: a token's, and withdrawals. People vote: see `voting`."""

from dataclasses import dataclass

from reviewqueue.domain import choosing, digests, transitions
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.locking import current
from reviewqueue.domain.refusals import Escalated, KeyReused, Mirrored, QuorumNeeded, Stale
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import Action, Decision, Item


@dataclass(frozen=True)
class Outcome:
    item: Item
    replayed: bool = False


def decide(item: Item, choice: Choice, *, by: Actor, key: str = "") -> Outcome:
    with current(item) as item:
        if earlier := repeated(item, choice.action, by, key):
            winner = choosing.winner(item, choice)
            if earlier.detail.get("winner") != (winner and winner.handle_id):
                raise KeyReused
            return _replay(item, earlier)
        transition = choosing.check(item, choice)
        # A token can name any reviewer, so it never counts towards a quorum.
        if transition.needs_quorum and item.tenant.approvals_needed(item.priority) > 1:
            raise QuorumNeeded
        if item.escalated:
            raise Escalated
        if choice.version is None and choice.action == Action.APPROVE and item.case.edited_text:
            raise Stale("A reviewer has edited the text. Read it again, and name its version.")
        winner = choosing.winner(item, choice)
        step = Step(
            item, choice.action, by, choice.reason, choice.metadata, winner, key=hashed(by, key)
        )
        settle(item.tenant, [step])
        return Outcome(item)


def withdraw(item: Item, *, by: Actor, reason: str = "", key: str = "") -> Outcome:
    with current(item) as item:
        if earlier := repeated(item, Action.WITHDRAW, by, key):
            return _replay(item, earlier)
        transitions.check(item, Action.WITHDRAW)
        if not withdrawable(item):
            raise Mirrored
        settle(item.tenant, [Step(item, Action.WITHDRAW, by, reason, key=hashed(by, key))])
        return Outcome(item)


def withdrawable(item: Item) -> bool:
    """An engine that has been told of an approval cannot be told to forget it."""
    return transitions.allows(item, Action.WITHDRAW) and (item.is_pending or not item.mirrored)


def hashed(by: Actor, key: str) -> str:
    """An Idempotency-Key as the ledger keeps it: one producer's, and not free text."""
    return digests.sha256(by.via, key) if key else ""


def repeated(
    item: Item, action: Action, by: Actor, key: str, release_id: str = ""
) -> Decision | None:
    """The decision that this same request has already made, if it has."""
    earlier = Decision.objects.filter(item=item, key=hashed(by, key)).first() if key else None
    request = (action, by.name, release_id)
    if earlier and (earlier.action, earlier.actor, earlier.release_id) != request:
        raise KeyReused
    return earlier


def _replay(item: Item, decision: Decision) -> Outcome:
    """The item as that decision left it, even if it has been released since."""
    item.status = transitions.TRANSITIONS[decision.action].target
    item.version, item.updated_at, item.release_id = decision.version, decision.at, ""
    return Outcome(item, replayed=True)
