"""Going through a whole tenant in flat memory.

Each batch is a query of its own, so no snapshot stays open for SQLite's WAL to grow behind.
"""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet


def keys(rows: QuerySet[Any], column: str, size: int) -> Iterator[list[int]]:
    """The values of a unique, indexed column, in rising order."""
    ordered = remaining = rows.order_by(column).values_list(column, flat=True)
    while batch := list(remaining[:size]):
        yield batch
        remaining = ordered.filter(**{f"{column}__gt": batch[-1]})
