"""The sweep. Expiry releases nothing and picks no side."""

from collections import Counter

from django.db.models import Count

from reviewqueue.domain.actors import SYSTEM
from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.domain.locking import locked
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import Action, Item, ItemQuerySet, Tenant

BATCH = 200  # small, so that a reviewer never waits long behind a large sweep


def sweep(only: Tenant | None = None, tenants: Round = PLAIN) -> Counter[str]:
    """Expire every overdue item, and count them by kind. Tenants take turns, a batch each."""
    expired: Counter[str] = Counter()
    unfinished = list(_due(only).values_list("tenant", flat=True).distinct())
    while batches := tenants.each(unfinished, _expire_a_batch):
        expired.update(kind for kinds in batches.values() for kind in kinds)
        unfinished = [pk for pk, kinds in batches.items() if kinds]
    return expired


def preview(tenant: Tenant | None = None) -> Counter[str]:
    return Counter(dict(_due(tenant).values_list("kind").annotate(Count("pk"))))


def _due(tenant: Tenant | None) -> ItemQuerySet:
    items = Item.objects.overdue().filter(tenant__paused=False)
    return items.filter(tenant=tenant) if tenant else items


def _expire_a_batch(tenant_id: int) -> list[str]:
    with locked(tenant_id) as tenant:
        items = list(_due(tenant).order_by("expires_at")[:BATCH])
        if items:
            settle(tenant, [Step(item, Action.EXPIRE, SYSTEM) for item in items])
        return [item.kind for item in items]
