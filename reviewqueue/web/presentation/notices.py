"""Short messages about what a reviewer just did, or what happened to it."""

from dataclasses import dataclass

from reviewqueue.domain import refusals, voting
from reviewqueue.models import Action, Decision, Item, Membership, Status, User, Vote


@dataclass(frozen=True)
class Notice:
    text: str
    level: str = "info"  # or "warning"
    link: str = ""
    vote: int | None = None  # which its button takes back
    seconds: float = 0  # for as long as that works


@dataclass(frozen=True)
class Cancellations:
    """One notice for them all, shown until it is dismissed."""

    votes: list[int]
    items_by_cause: dict[str, list[int]]


def voted(vote: Vote) -> Notice:
    text = f"{name(vote.item).capitalize()}: you {_did(vote)}."
    if vote.needed > 1:
        text += f" It takes {vote.needed} people to agree."
    window = vote.tenant.undo_window.total_seconds()
    link = vote.item.get_absolute_url()
    return Notice(text, link=link, vote=vote.pk if window else None, seconds=window)


def cancellations(member: Membership) -> Cancellations | None:
    votes = voting.cancelled(member)
    if not votes:
        return None
    items_by_cause: dict[str, list[int]] = {}
    for cause, item in sorted({(vote.get_cause_display(), vote.item_id) for vote in votes}):
        items_by_cause.setdefault(cause, []).append(item)
    return Cancellations([vote.pk for vote in votes], items_by_cause)


def lost_with_role(user: User, tenant_slug: str = "") -> str:
    """For someone who is kept from the pages that say so. It names no tenant and no item."""
    votes = user.votes.filter(state=Vote.State.CANCELLED, cause=Vote.Cause.ROLE)
    count = (votes.filter(tenant__slug=tenant_slug) if tenant_slug else votes).count()
    lost = f"{count} of your decisions did not take effect, because you lost the right to decide."
    return lost if count else ""


def refused(member: Membership, item: Item, refusal: refusals.Refusal) -> Notice:
    text = f"Nothing was changed. {why(member, item, refusal)}"
    own = item.votes.filter(user=member.user, state=Vote.State.UNDOABLE).first()
    return Notice(text, "warning", item.get_absolute_url(), vote=own.pk if own else None)


def why(member: Membership, item: Item, refusal: refusals.Refusal) -> str:
    """A refusal in a reviewer's words. `item` is as it is now."""
    if isinstance(refusal, refusals.WrongState | refusals.BeingDecided | refusals.Stale):
        return overtaken(member, item)
    if isinstance(refusal, refusals.Invalid):
        return f"{refusal.problem[0].upper()}{refusal.problem[1:]}."
    return str(refusal)


def overtaken(member: Membership, item: Item) -> str:
    """Who or what got to the item first."""
    if item.overdue or item.status == Status.EXPIRED:
        return f"{name(item).capitalize()} is past its deadline."
    if vote := item.votes.filter(state=Vote.State.UNDOABLE).select_related("user").first():
        who, did = vote.user.username, _did(vote)
        # What they chose is theirs alone until it takes effect, and in a quorum so is their name.
        rival = f"{who if vote.needed == 1 else 'A colleague'} got to {name(item)} first."
    elif decision := _settling_decision(item):
        who, did = decision.actor, decision.get_action_display()
        rival = f"{who} got to {name(item)} first and {did}."
    else:
        return f"{name(item).capitalize()} changed while you were looking. Look at it again."
    own = f"You have already decided {name(item)}: you {did}."
    return own if who == member.user.username else rival


def name(item: Item) -> str:
    return f"{item.kind} #{item.pk}"


def _did(vote: Vote) -> str:
    return f"{'edited and ' if vote.edit else ''}{vote.get_action_display()}"


def _settling_decision(item: Item) -> Decision | None:
    decisions = Decision.objects.filter(item=item).exclude(action__in=[Action.EDIT, Action.VOTE])
    return decisions.order_by("sequence").first()
