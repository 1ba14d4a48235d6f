"""Counting the votes on an item that needs more than one person."""

from django.db.models import Exists, OuterRef, QuerySet

from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Item, Priority, Role, Tenant, User, Vote


def size(item: Item, action: str) -> int:
    """How many people must make this choice for it to settle the item."""
    if item.disputed or not TRANSITIONS[action].needs_quorum:
        return 1
    return item.tenant.approvals_needed(item.priority)


def counted(item: Item) -> QuerySet[Vote]:
    return item.votes.filter(state=Vote.State.COUNTED)


def awaits_others(item: Item, user: User) -> bool:
    """Whether they have voted, and too few others have for a second vote of theirs to settle it."""
    needed = item.tenant.approvals_needed(item.priority)
    if needed == 1 or item.disputed:
        return False
    voters = list(counted(item).values_list("user", flat=True))
    return user.pk in voters and len(voters) < needed


def settles(vote: Vote) -> bool:
    """Whether this vote completes its quorum. If not, it is counted and the item goes back."""
    item = vote.item
    needed = max(vote.needed, size(item, vote.action))
    if needed == 1:
        return True
    others = list(counted(item).exclude(user=vote.user).values_list("action", "winner"))
    agreed = all(other == (vote.action, vote.winner_id) for other in others)
    if agreed and len(others) + 1 >= needed:
        return True
    counted(item).filter(user=vote.user).delete()
    vote.state, vote.needed = Vote.State.COUNTED, size(item, vote.action)
    vote.save(update_fields=["state", "needed"])
    item.held, item.assignee = False, None
    item.disputed = not agreed
    if item.disputed:
        item.escalated = True
        item.version += 1  # one vote now settles it, which no page that is open has said
    item.save(update_fields=["held", "assignee", "disputed", "escalated", "version"])
    if item.escalated:
        end_spent_escalations(item.tenant, pk=item.pk)
    return False


def follow_policy(tenant: Tenant) -> None:
    """Votes that now suffice are offered to their owners to confirm. The caller holds the lock."""
    waiting = tenant.votes.filter(state=Vote.State.COUNTED)
    for priority in Priority:
        waiting.filter(item__priority=priority).update(needed=tenant.approvals_needed(priority))


def end_spent_escalations(tenant: Tenant, **which: int) -> int:
    """An escalation holds for as long as there is a manager who could still vote."""
    voted = Vote.objects.filter(
        item=OuterRef(OuterRef("pk")), user=OuterRef("user"), state=Vote.State.COUNTED
    )
    to_come = tenant.memberships.deciding().filter(~Exists(voted), role=Role.MANAGER)
    escalated = tenant.items.pending().filter(escalated=True, disputed=False, **which)
    return escalated.filter(~Exists(to_come)).update(escalated=False)
