"""Who has seen private text: each person's first view of an item, and every read by a token."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import QuerySet

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.models import EventType, Item, LedgerEntry, Membership, Token
from reviewqueue.models.prepared import Prepared


def record_view(member: Membership, *items: Item) -> None:
    by = Actor.person(member.user)
    with locked(member.tenant_id, may_refuse=False) as tenant:
        first = [item for item in items if not (item.erased_at or _views.count(item, by.name))]
        if first:
            drafts = [ledger.draft(tenant, EventType.VIEWED, by, item) for item in first]
            ledger.append(tenant, drafts)


def record_read(token: Token, items: Iterable[Item]) -> None:
    by_tenant: dict[int, set[Item]] = defaultdict(set)
    for item in items:
        by_tenant[item.tenant_id].add(item)
    for tenant_id, read in by_tenant.items():
        with locked(tenant_id) as tenant:
            drafts = [ledger.draft(tenant, EventType.READ, Actor.token(token), it) for it in read]
            ledger.append(tenant, drafts)


@Prepared
def _views(item: Item, actor: str) -> QuerySet[LedgerEntry]:
    return LedgerEntry.objects.filter(item=item, action=EventType.VIEWED, actor=actor)
