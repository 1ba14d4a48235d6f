"""The one lock: a tenant's changes happen one at a time.

Its hash chain needs that anyway, and a single lock cannot deadlock. Whoever holds it reads the
latest committed state, so a check made inside still holds at the write.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Func, QuerySet, TextField, Value

from reviewqueue.domain import turns
from reviewqueue.domain.refusals import NotFound
from reviewqueue.models import Item, Tenant
from reviewqueue.models.prepared import Prepared

_held: ContextVar[Tenant | None] = ContextVar("locked_tenant", default=None)
_patience: ContextVar[timedelta | None] = ContextVar("lock_patience", default=None)


@contextmanager
def locked(tenant_id: int, *, may_refuse: bool = True) -> Iterator[Tenant]:
    """A transaction holding the tenant's lock. Yields the tenant as it is now.

    It may be nested, and a refusal then undoes only the inner part, at the cost of a savepoint.
    """
    # A job keeps its connection, which may hold the job's own lock, and soon gives up instead.
    turn = nullcontext() if _patience.get() else turns.to_write(tenant_id)
    with turn, transaction.atomic(savepoint=may_refuse):
        tenant = _held.get()
        if tenant is None or tenant.pk != tenant_id:
            (tenant,) = _take(tenant_id)
        reset = _held.set(tenant)
        try:
            yield tenant
        finally:
            _held.reset(reset)


@contextmanager
def waiting_at_most(patience: timedelta) -> Iterator[None]:
    """Inside, `locked` raises rather than wait longer. Not on SQLite, whose lock is everyone's."""
    reset = _patience.set(patience if connection.vendor == "postgresql" else None)
    try:
        yield
    finally:
        _patience.reset(reset)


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


def _take(tenant_id: int) -> list[Tenant]:
    if patience := _patience.get():
        return _lock_within.objects(tenant_id, f"{patience.total_seconds()}s")
    return _lock.objects(tenant_id)


@Prepared
def _lock(pk: int) -> QuerySet[Tenant]:
    # SQLite has no row locks: there, BEGIN IMMEDIATE has already locked the whole file.
    return Tenant.objects.select_for_update(no_key=True).filter(pk=pk)


@Prepared
def _lock_within(pk: int, timeout: str) -> QuerySet[Tenant]:
    # A filter runs before the row is locked, so the transaction's limit costs no query of its own.
    limit = Func(
        Value("lock_timeout"), timeout, Value(True), function="set_config", output_field=TextField()
    )
    tenants = Tenant.objects.select_for_update(no_key=True).alias(limit=limit)
    return tenants.filter(pk=pk, limit__isnull=False)


@Prepared
def _item(tenant: Tenant, pk: int) -> QuerySet[Item]:
    return Item.objects.filter(tenant=tenant, pk=pk)
