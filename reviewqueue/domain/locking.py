"""The one lock: a tenant's changes happen one at a time.

Its hash chain needs that anyway, and a single lock cannot deadlock. Whoever holds it reads the
latest committed state, so a check made inside still holds at the write.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction
from django.db.models import QuerySet

from reviewqueue.domain import turns
from reviewqueue.domain.refusals import NotFound
from reviewqueue.models import Item, Tenant
from reviewqueue.models.prepared import Prepared

_held: ContextVar[Tenant | None] = ContextVar("locked_tenant", default=None)


@contextmanager
def locked(tenant_id: int, *, may_refuse: bool = True) -> Iterator[Tenant]:
    """A transaction holding the tenant's lock. Yields the tenant as it is now.

    It may be nested, and a refusal then undoes only the inner part, at the cost of a savepoint.
    """
    with turns.to_write(), transaction.atomic(savepoint=may_refuse):
        tenant = _held.get()
        if tenant is None or tenant.pk != tenant_id:
            (tenant,) = _lock.objects(tenant_id)
        reset = _held.set(tenant)
        try:
            yield tenant
        finally:
            _held.reset(reset)


@contextmanager
def current(item: Item) -> Iterator[Item]:
    """Lock the item's tenant, and yield the item as it is now."""
    with locked(item.tenant_id) as tenant:
        yield item_of(tenant, item.pk)


def item_of(tenant: Tenant, pk: int) -> Item:
    """One of the locked tenant's items, as it is now."""
    item = _item.first(tenant, pk)
    if item is None:
        raise NotFound
    item.tenant = tenant
    return item


@Prepared
def _lock(pk: int) -> QuerySet[Tenant]:
    # SQLite has no row locks: there, BEGIN IMMEDIATE has already locked the whole file.
    return Tenant.objects.select_for_update(no_key=True).filter(pk=pk)


@Prepared
def _item(tenant: Tenant, pk: int) -> QuerySet[Item]:
    return Item.objects.filter(tenant=tenant, pk=pk)
