"""Counts for tabs and headings. They stop at 1,000, so a million items cost what a thousand do."""

from django.db.models import Q, QuerySet

from reviewqueue.models import Item, Status, Tenant
from reviewqueue.models.prepared import Prepared
from reviewqueue.web.filters import VIEWS

UP_TO = 1000


def _counter(condition: Q) -> Prepared[Item]:
    def matching(tenant: Tenant) -> QuerySet[Item, tuple[int]]:
        return Item.objects.filter(condition, tenant=tenant).values_list("pk")[: UP_TO + 1]

    return Prepared(matching)


_views = {name: _counter(condition) for name, (_, condition) in VIEWS.items() if condition}
_queue = _counter(Q(status=Status.PENDING, held=False))


def in_view(tenant: Tenant, name: str) -> str:
    return _written(_views[name].count(tenant)) if name in _views else ""


def in_queue(tenant: Tenant) -> str:
    return _written(_queue.count(tenant))


def _written(count: int) -> str:
    return f"{UP_TO:,}+" if count > UP_TO else f"{count:,}"
