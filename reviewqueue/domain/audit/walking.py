"""Going through a whole tenant in flat memory.

Each batch is a query of its own, so no snapshot stays open for SQLite's WAL to grow behind.
"""

from collections import namedtuple
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import DateTimeField, QuerySet
from pydantic_core import from_json

from reviewqueue.models.fields import ExactJSONField

# How many rows to fetch at a time. On PostgreSQL each fetch is a round trip.
LARGE_ROWS = 50  # each can hold megabytes
SMALL_ROWS = 2500


def keys(queryset: QuerySet[Any], column: str, size: int) -> Iterator[list[int]]:
    """The values of a unique, indexed column, in rising order."""
    ordered = remaining = queryset.order_by(column).values_list(column, flat=True)
    while batch := list(remaining[:size]):
        yield batch
        remaining = ordered.filter(**{f"{column}__gt": batch[-1]})


def rows(queryset: QuerySet[Any], *columns: str, at_a_time: int = LARGE_ROWS) -> Iterator[Any]:
    """Named tuples. `case__context` is named `context`, so that one can stand in for a model.

    The ORM converts a value at a time, which at a million items takes longer than the hashing.
    This converts a column at a time.
    """
    compiler = queryset.values_list(*columns).query.get_compiler(connection=connection)
    sql, params = compiler.as_sql()
    converters = [_CONVERTERS.get(type(each.output_field)) for each, _, _ in compiler.select]
    make = _row_class(columns)._make
    with connection.chunked_cursor() as cursor:
        cursor.execute(sql, params)
        while chunk := cursor.fetchmany(at_a_time):
            converted = [
                map(convert, column) if convert else column
                for convert, column in zip(converters, zip(*chunk, strict=True), strict=True)
            ]
            yield from map(make, zip(*converted, strict=True))


@cache
def _row_class(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", [column.rpartition("__")[2] for column in columns])


def _aware(at: datetime | None) -> datetime | None:
    return at.replace(tzinfo=UTC) if at and not at.tzinfo else at  # as SQLite's are not


_CONVERTERS: dict[type, Callable[[Any], Any]] = {DateTimeField: _aware, ExactJSONField: from_json}
