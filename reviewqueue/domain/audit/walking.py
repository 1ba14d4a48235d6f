"""Going through a whole tenant in flat memory.

Each batch is a query of its own, so no snapshot stays open for SQLite's WAL to grow behind.
"""

from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from django.db import connection
from django.db.models import Func, QuerySet, TextField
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
    This converts a column at a time, and gives a time, `at` or `..._at`, as the ledger writes it.
    """
    selected = (
        _Timestamp(name) if name == "at" or name.endswith("_at") else name for name in columns
    )
    compiler = queryset.values_list(*selected).query.get_compiler(connection=connection)
    sql, params = compiler.as_sql()
    is_json = [isinstance(each.output_field, ExactJSONField) for each, _, _ in compiler.select]
    make = _row_maker(columns)
    with connection.chunked_cursor() as cursor:
        cursor.execute(sql, params)
        while chunk := cursor.fetchmany(at_a_time):
            converted = [
                map(from_json, column) if parsed else column
                for parsed, column in zip(is_json, zip(*chunk, strict=True), strict=True)
            ]
            yield from map(make, zip(*converted, strict=True))


@cache
def _row_maker(columns: tuple[str, ...]) -> Callable[[tuple[Any, ...]], Any]:
    names = [column.rpartition("__")[2] for column in columns]
    return partial(tuple.__new__, namedtuple("Row", names))  # `_make`, with no call into Python


class _Timestamp(Func):
    """`ledger.timestamp`, in SQL. Parsing each time to write it again was a fifth of the work."""

    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> tuple[str, Any]:
        # Django leaves out a fraction of zero.
        template = (
            "REPLACE(%(expressions)s, ' ', 'T') "
            "|| CASE LENGTH(%(expressions)s) WHEN 19 THEN '.000000+00:00' ELSE '+00:00' END"
        )
        return self.as_sql(compiler, connection, template=template)

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> tuple[str, Any]:
        # TO_CHAR would pass 2027 BC off as 2027, and infinity as no time.
        template = (
            "CASE WHEN %(expressions)s BETWEEN '0001-01-01Z' AND '10000-01-01Z' "
            "THEN TO_CHAR(%(expressions)s AT TIME ZONE 'UTC', "
            """'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"') ELSE %(expressions)s::text END"""
        )
        return self.as_sql(compiler, connection, template=template)
