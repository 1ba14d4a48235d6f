"""Querysets that are compiled once, for the few queries that every key press makes.

The ORM takes ten times longer to build one of these than the database takes to run it.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import Expression, Model, QuerySet

M = TypeVar("M", bound=Model)


class Prepared(Generic[M]):
    """Decorates a function that builds a queryset from its arguments.

    The function is called once, with placeholders, so it may only filter on them: never branch.
    """

    def __init__(self, build: Callable[..., QuerySet[M, Any]]) -> None:
        self._build = build
        self._compiled: dict[str, _Compiled[M]] = {}

    def objects(self, *values: Any) -> list[M]:
        """Instances of the one model: it cannot `select_related`."""
        query = self._query(values)
        return [
            query.model.from_db(connection.alias, query.names, row) for row in query.run(values)
        ]

    def first(self, *values: Any) -> M | None:
        return next(iter(self.objects(*values)), None)

    def rows(self, *values: Any) -> list[Sequence[Any]]:
        """For a `values_list`."""
        return self._query(values).run(values)

    def count(self, *values: Any) -> int:
        query = self._query(values)
        sql = f"SELECT COUNT(*) FROM ({query.sql}) AS counted"  # noqa: S608
        return int(_fetch(sql, query.bind(values))[0][0])

    def _query(self, values: Sequence[Any]) -> "_Compiled[M]":
        if connection.vendor not in self._compiled:
            queryset = self._build(*map(_Placeholder, range(len(values))))
            self._compiled[connection.vendor] = _Compiled(queryset)
        return self._compiled[connection.vendor]


class _Compiled(Generic[M]):
    def __init__(self, queryset: QuerySet[M, Any]) -> None:
        self.model = queryset.model
        self._compiler = queryset.query.get_compiler(connection.alias)
        self.sql, self._params = self._compiler.as_sql()
        self._columns = [column for column, _, _ in self._compiler.select]
        self._converters = self._compiler.get_converters(self._columns)

    @cached_property
    def names(self) -> list[str]:
        return [column.target.attname for column in self._columns]

    def bind(self, values: Sequence[Any]) -> list[Any]:
        return [
            _stored(values[p.index]) if isinstance(p, _Placeholder) else p for p in self._params
        ]

    def run(self, values: Sequence[Any]) -> list[Sequence[Any]]:
        rows = _fetch(self.sql, self.bind(values))
        return list(self._compiler.apply_converters(rows, self._converters))


class _Placeholder(Expression):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def _stored(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.pk if isinstance(value, Model) else value


def _fetch(sql: str, params: list[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())
