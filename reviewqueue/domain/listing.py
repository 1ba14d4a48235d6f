"""Which ranges of which index a list reads, so that a rare filter costs what a common one does."""

from typing import Any

from django.db.models import QuerySet

from reviewqueue.models import Adjudication, Decision, Item, Kind, Priority, Status, Tenant
from reviewqueue.models.ranges import Ranges

BY_CHANGE = ("-updated_at", "-id")
FEW = 1000


def by_change(**wanted: Any) -> Ranges:
    """For items in the order `BY_CHANGE`. A column with nothing wanted of it takes every value."""
    every: dict[str, Any] = {
        "status": Status.values,
        "kind": Kind.values,
        "priority": Priority.values,
    }
    return every | {name: values for name, values in wanted.items() if values is not None}


def rows(
    tenants: list[int], producer: str, status: Status | None, line_id: str
) -> tuple[QuerySet[Adjudication], Ranges]:
    """Adjudications, newest first. A blank filter matches all."""
    newest = Adjudication.objects.order_by("-id")
    wanted: dict[str, Any] = {"producer": producer, "public_id": line_id}
    if status == Status.SETTLED_ELSEWHERE:  # a row can be, while its line goes on
        newest = newest.filter(settled_elsewhere=True)
    elif status:
        newest, wanted["status"] = newest.filter(settled_elsewhere=False), status
    if status == Status.PENDING:
        newest = newest.filter(verdict="")  # which makes it a range of an index
    wanted = {name: value for name, value in wanted.items() if value}
    lines = Item.objects.filter(tenant__in=tenants, kind=Kind.ADJUDICATION, **wanted)
    if not line_id:
        lines = lines.filter(status__in=Status, priority__in=Priority)  # likewise
    if wanted and (pks := few(lines)) is not None:
        return newest, {"item": pks}
    of_those_lines = {f"item__{name}": value for name, value in wanted.items()}
    return newest.filter(**of_those_lines), {"tenant": tenants}


def decisions(
    tenant: Tenant, producer: str, after: int, until: int
) -> tuple[QuerySet[Decision], Ranges]:
    """A stretch of a tenant's decisions, oldest first. A blank producer matches all."""
    stretch = Decision.objects.filter(sequence__gt=after, sequence__lte=until).order_by("sequence")
    if not producer:
        return stretch, {"tenant": [tenant.pk]}
    own = tenant.items.filter(
        producer=producer, status__in=Status, kind__in=Kind, priority__in=Priority
    )
    if until - after > FEW and (pks := few(own)) is not None:
        return stretch, {"item": pks}
    return stretch.filter(item__producer=producer), {"tenant": [tenant.pk]}


def few(rows: QuerySet[Any]) -> list[int] | None:
    """Their keys, if there are so few that starting from them beats reading a list in order."""
    pks = list(rows.order_by().values_list("pk", flat=True)[: FEW + 1])
    return pks if len(pks) <= FEW else None
