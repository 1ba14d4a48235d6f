"""Who is offered what. Showing an item leases it, so two reviewers never get the same one."""

from datetime import datetime, timedelta
from enum import StrEnum, auto

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.domain import quorums
from reviewqueue.domain.locking import locked
from reviewqueue.models import Item, ItemQuerySet, Membership, Skip, Tenant, User, Vote
from reviewqueue.models.prepared import Prepared
from reviewqueue.models.writing import update

DURATION = timedelta(minutes=5)
# Not zero: on a reload, the old page's goodbye can arrive after the new page took the lease.
AFTER_LEAVING = timedelta(seconds=25)


class EndOfRound(StrEnum):
    NEW_WORK = auto()
    NOTHING_LEFT = auto()
    ONLY_SKIPPED = auto()
    WITH_COLLEAGUES = auto()


def next_item(member: Membership) -> Item | None:
    """Lease the member the most urgent item that is free and that they have not skipped."""
    with locked(member.tenant_id, may_refuse=False) as tenant:
        item = _next.first(tenant, member.user, member.manages, timezone.now())
        free(member.user, tenant, keep=item)
        if item:
            item.tenant = tenant
            _lease(item, member.user)
        return item


def take(member: Membership, item: Item) -> bool:
    """Lease one particular item, unless a colleague has it. It was read under lock."""
    open_to_member = member.decides and (member.manages or not item.escalated)
    decidable = item.is_pending and not item.held and not item.overdue
    if not (open_to_member and decidable) or item.leased_to_another(member.user):
        return False
    # A voter who looks again must not keep the item from the next one.
    if item.assignee_id != member.user_id and quorums.awaits_others(item, member.user):
        return False
    _lease(item, member.user)
    return True


def renew(member: Membership, item: Item) -> bool:
    """As `take`, except that a renewal which crossed a skip on its way does not undo it."""
    skipped = item.leased_to_id != member.user_id and item.skips.filter(user=member.user).exists()
    return not skipped and take(member, item)


def leave(member: Membership, item_id: int) -> None:
    """The page was closed, so colleagues need not wait out the whole lease."""
    with locked(member.tenant_id) as tenant:
        mine = tenant.items.filter(pk=item_id, leased_to=member.user)
        mine.update(leased_until=timezone.now() + AFTER_LEAVING)


def free(user: User, tenant: Tenant, keep: Item | None = None) -> None:
    """A reviewer holds one item at a time."""
    if pks := [pk for (pk,) in _leased.rows(tenant, user) if not (keep and pk == keep.pk)]:
        Item.objects.filter(pk__in=pks).update(leased_to=None, leased_until=None)


def skip(member: Membership, item_id: int) -> None:
    """Put the item off until the member's next round, and free it for others at once."""
    with locked(member.tenant_id) as tenant:
        if tenant.items.pending().filter(pk=item_id).exists():
            Skip.objects.get_or_create(item_id=item_id, user=member.user)
        free(member.user, tenant)


def start_new_round(member: Membership) -> bool:
    """Forget the member's skips. Returns whether there were any."""
    deleted, _ = member.user.skips.filter(item__tenant=member.tenant).delete()
    return deleted > 0


def end_of_round(member: Membership) -> EndOfRound:
    """Why `next_item` found nothing, or that it now would find something."""
    now = timezone.now()
    asking = (member.tenant, member.user, member.manages, now)
    if _next.rows(*asking):
        return EndOfRound.NEW_WORK
    if _offerable(*asking).exists():
        return EndOfRound.ONLY_SKIPPED
    others = _undecided(member.tenant, now).exists()
    return EndOfRound.WITH_COLLEAGUES if others else EndOfRound.NOTHING_LEFT


@Prepared
def _next(tenant: Tenant, user: User, manages: bool, now: datetime) -> ItemQuerySet:
    skipped = Skip.objects.filter(item=OuterRef("pk"), user=user)
    return _offerable(tenant, user, manages, now).filter(~Exists(skipped)).in_queue_order()[:1]


def _offerable(tenant: Tenant, user: User, manages: bool, now: datetime) -> ItemQuerySet:
    counted = Vote.objects.filter(state=Vote.State.COUNTED)
    count = counted.filter(item=OuterRef("item")).values("item").annotate(n=Count("pk")).values("n")
    awaits_others = counted.filter(item=OuterRef("pk"), user=user, needed__gt=count)
    return _undecided(tenant, now).filter(
        Q(leased_until=None) | Q(leased_until__lte=now) | Q(leased_to=user),
        Q(assignee=None) | Q(assignee=user),
        Q(escalated=False) | Q(escalated=manages),
        # Never again to someone who voted on it, unless they can move it on.
        ~Exists(awaits_others) | Q(disputed=True) | Q(assignee=user),
    )


def _undecided(tenant: Tenant, now: datetime) -> ItemQuerySet:
    in_time = Q(expires_at=None) | Q(expires_at__gt=now)
    return Item.objects.pending().filter(in_time, tenant=tenant, held=False)


@Prepared
def _leased(tenant: Tenant, user: User) -> QuerySet[Item, tuple[int]]:
    return Item.objects.filter(tenant=tenant, leased_to=user).values_list("pk")


def _lease(item: Item, user: User) -> None:
    item.leased_to, item.leased_until = user, timezone.now() + DURATION
    update(item, "leased_to", "leased_until")
