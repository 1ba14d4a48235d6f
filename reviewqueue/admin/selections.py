"""The rows that an admin list's filters select, newest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from reviewqueue.models import Tenant, ranges


class Position(NamedTuple):
    """A row's place in a list."""

    at: datetime
    pk: int


@dataclass(frozen=True)
class Selection:
    rows: QuerySet[Any]
    time: str  # the column that orders them
    tenants: QuerySet[Tenant]
    # The column that follows the tenant in an index, and its values. None for a search, which
    # has found its few rows, and their tenants, by another index.
    split: tuple[str, Sequence[str]] | None

    def page(self, before: Position | None, size: int) -> list[Position]:
        rows = self.rows.order_by(f"-{self.time}", "-pk")
        if before:
            earlier = Q((f"{self.time}__lt", before.at)) | Q(pk__lt=before.pk)
            rows = rows.filter(earlier, Q((f"{self.time}__lte", before.at)))
        tenants = ("tenant", list(self.tenants.values_list("pk", flat=True)))
        found = ranges.first(rows, dict([tenants, self.split] if self.split else []), size)
        return [Position(*each) for each in found.values_list(self.time, "pk")]

    def pages(self, size: int) -> Iterator[list[Position]]:
        before = None
        while page := self.page(before, size):
            yield page
            before = page[-1]

    def tenants_with_rows(self) -> QuerySet[Tenant]:
        if self.split is None:
            return self.tenants.filter(pk__in=self.rows.values("tenant"))
        column, values = self.split
        rows = self.rows.filter(Q((f"{column}__in", values)), tenant=OuterRef("pk"))
        return self.tenants.filter(Exists(rows))
