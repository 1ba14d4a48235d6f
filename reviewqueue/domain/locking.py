"""The one lock: a tenant's changes happen one at a time.

Its hash chain needs that anyway, and a single lock cannot deadlock. Whoever holds it reads the
latest committed state, so a check made inside still holds at the write.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction

from reviewqueue.models import Item, Tenant

_held: ContextVar[Tenant | None] = ContextVar("locked_tenant", default=None)


@contextmanager
def locked(tenant_id: int) -> Iterator[Tenant]:
    """A transaction holding the tenant's lock. Yields the tenant as it is now. May be nested."""
    with transaction.atomic():
        tenant = _held.get()
        if tenant is None or tenant.pk != tenant_id:
            # SQLite has no row locks: there, BEGIN IMMEDIATE has already locked the whole file.
            tenant = Tenant.objects.select_for_update(no_key=True).get(pk=tenant_id)
        reset = _held.set(tenant)
        try:
            yield tenant
        finally:
            _held.reset(reset)


@contextmanager
def current(item: Item) -> Iterator[Item]:
    """Lock the item's tenant, and yield the item as it is now."""
    with locked(item.tenant_id) as tenant:
        yield tenant.items.get(pk=item.pk)
