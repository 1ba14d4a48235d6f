"""Lists that are as quick at a million rows as at a thousand.

A selection is read as one range of an index for each tenant and each action or status, and the
ranges are merged here. No planner does that: it sorts all the matches, or scans until it meets one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery

from reviewqueue.models import Tenant


class Position(NamedTuple):
    """A row's place in a list."""

    at: datetime
    pk: int


@dataclass(frozen=True)
class Selection:
    rows: QuerySet[Any]
    time: str  # the column that orders them, newest first
    tenants: QuerySet[Tenant]
    # None for a search, which has found its few rows, and their tenants, by another index.
    parts: Sequence[Q] | None

    def page(self, before: Position | None, size: int) -> list[Position]:
        rows = self.rows.order_by(f"-{self.time}", "-pk")
        if before:
            earlier = Q((f"{self.time}__lt", before.at)) | Q(pk__lt=before.pk)
            rows = rows.filter(earlier, Q((f"{self.time}__lte", before.at)))
        if self.parts is None:
            return self._first(rows, size)
        found: list[Position] = []
        for newest, tenant, part in self._ranges(rows, self.parts):
            if len(found) == size and newest < found[-1].at:
                break
            more = self._first(rows.filter(part, tenant=tenant), size)
            found = sorted({*found, *more}, reverse=True)[:size]
        return found

    def pages(self, size: int) -> Iterator[list[Position]]:
        before = None
        while page := self.page(before, size):
            yield page
            before = page[-1]

    def tenants_with_rows(self) -> QuerySet[Tenant]:
        if self.parts is None:
            return self.tenants.filter(pk__in=self.rows.values("tenant"))
        ranges = self._ranges(self.rows, self.parts)
        return self.tenants.filter(pk__in={tenant for _, tenant, _ in ranges})

    def _first(self, rows: QuerySet[Any], size: int) -> list[Position]:
        return [Position(*each) for each in rows.values_list(self.time, "pk")[:size]]

    def _ranges(self, rows: QuerySet[Any], parts: Sequence[Q]) -> list[tuple[datetime, int, Q]]:
        """Those that hold anything, each with its first time, latest first. One query."""
        times = rows.filter(tenant=OuterRef("pk")).values(self.time)
        firsts = [Subquery(times.filter(part)[:1]) for part in parts]
        ranges = [
            (newest, tenant, part)
            for tenant, *each in self.tenants.values_list("pk", *firsts)
            for newest, part in zip(each, parts, strict=True)
            if newest
        ]
        return sorted(ranges, key=lambda each: each[0], reverse=True)
