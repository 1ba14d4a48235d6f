"""Bringing colleagues in: comments, assignment and escalation."""

from datetime import timedelta

from django.utils import timezone

from reviewqueue.domain import ledger, quorums, transitions
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import current
from reviewqueue.domain.refusals import BeingDecided, Erased, Escalated, Forbidden, Invalid
from reviewqueue.models import EventType, Item, Membership, Note, Skip, User

RESENT_WITHIN = timedelta(minutes=10)


def comment(item: Item, text: str, *, by: Membership) -> Note:
    """Add a comment, unless it is the author's last one, sent again after a lost answer."""
    if not by.decides:
        raise Forbidden("Viewers cannot comment.")
    with current(item) as item:
        if item.erased_at:
            raise Erased
        last = item.notes.filter(author=by.user.username, entry=None).order_by("pk").last()
        if last and last.text == text and timezone.now() - last.created_at < RESENT_WITHIN:
            return last
        return item.notes.create(author=by.user.username, text=text)


def assign(item: Item, to: User | None, *, by: Membership, note: str = "") -> None:
    """Offer the item to one colleague alone, or with None to everyone again."""
    with current(item) as item:
        _check_can_hand_over(item, by)
        if to and not item.tenant.memberships.deciding().filter(user=to).exists():
            raise Invalid("to", "choose a colleague who can decide")
        if item.disputed:
            raise Invalid("to", "reviewers disagreed on this item, so it stays with the managers")
        _hand_over(item, assignee=to, escalated=False)
        name = to.username if to else ""
        by_actor = Actor.person(by.user)
        ledger.record(item.tenant, EventType.ASSIGNED, by_actor, item, note=note, to=name)


def escalate(item: Item, *, by: Membership, note: str = "") -> None:
    """Leave the item to the managers."""
    with current(item) as item:
        _check_can_hand_over(item, by)
        _hand_over(item, assignee=None, escalated=True)
        if quorums.end_spent_escalations(item.tenant, pk=item.pk):
            raise Invalid("to", "no manager is left to vote on this, so choose a colleague")
        ledger.record(item.tenant, EventType.ESCALATED, Actor.person(by.user), item, note=note)


def unassign_all(member: Membership) -> None:
    """For someone who may no longer decide. The caller holds the tenant's lock."""
    member.tenant.items.filter(assignee=member.user).update(assignee=None)


def _check_can_hand_over(item: Item, by: Membership) -> None:
    if not by.decides:
        raise Forbidden("Viewers cannot hand an item over.")
    if not item.is_pending:
        raise transitions.already(item, item.status)
    if item.held:
        raise BeingDecided
    if item.escalated and not by.manages:
        raise Escalated


def _hand_over(item: Item, *, assignee: User | None, escalated: bool) -> None:
    item.assignee, item.escalated = assignee, escalated
    item.leased_to = item.leased_until = None
    item.save(update_fields=["assignee", "escalated", "leased_to", "leased_until"])
    Skip.objects.filter(item=item, user=assignee).delete()
