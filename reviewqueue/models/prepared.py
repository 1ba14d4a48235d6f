"""Querysets that are compiled once, for the few queries that every key press makes.

The ORM takes ten times longer to build one of these than the database takes to run it.
"""

from collections.abc import Callable
from datetime import datetime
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
        self._compiled: dict[str, tuple[type[M], str, tuple[Any, ...]]] = {}

    def objects(self, *values: Any) -> list[M]:
        model, sql, params = self._bind(values)
        return list(model._default_manager.raw(sql, params))

    def first(self, *values: Any) -> M | None:
        return next(iter(self.objects(*values)), None)

    def rows(self, *values: Any) -> list[tuple[Any, ...]]:
        """As the database driver gives them, so for numbers and text only."""
        _, sql, params = self._bind(values)
        return _fetch(sql, params)

    def count(self, *values: Any) -> int:
        _, sql, params = self._bind(values)
        return int(_fetch(f"SELECT COUNT(*) FROM ({sql}) AS counted", params)[0][0])  # noqa: S608

    def _bind(self, values: tuple[Any, ...]) -> tuple[type[M], str, list[Any]]:
        if connection.vendor not in self._compiled:
            queryset = self._build(*map(_Placeholder, range(len(values))))
            self._compiled[connection.vendor] = (queryset.model, *queryset.query.sql_with_params())
        model, sql, params = self._compiled[connection.vendor]
        bound = [_stored(values[p.index]) if isinstance(p, _Placeholder) else p for p in params]
        return model, sql, bound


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
