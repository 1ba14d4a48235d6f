"""The first rows of several ranges of one index, merged.

An index on (status, time) lists one status in order of time. Asked for several statuses, a planner
sorts every match or scans until it meets one; this reads the start of each status instead.
"""

from collections.abc import Collection, Mapping
from math import prod
from typing import Any, TypeVar

from django.db import connection
from django.db.models import F, Lookup, Model, QuerySet, Subquery
from django.db.models.expressions import RawSQL

M = TypeVar("M", bound=Model)

# The columns that come before the ordering in an index, with their values.
# Each combination of values is a range.
Ranges = Mapping[str, Collection[Any]]

MANY = 200

_STARTS = {
    "postgresql": "SELECT found.* FROM {ranges} CROSS JOIN LATERAL ({start}) AS found",
    "sqlite": "SELECT id FROM {ranges} CROSS JOIN {table} WHERE id IN ({start})",
}


def first(rows: QuerySet[M], ranges: Ranges, size: int) -> QuerySet[M]:
    """The first `size` of these ordered rows that lie in any of the ranges."""
    if prod(map(len, ranges.values())) > MANY:
        rows, ranges = _narrowed(rows, ranges, size)
    starts = _starts(rows, ranges, size)
    if all(len(values) == 1 for values in ranges.values()):
        return starts[:size]
    return _only(rows, Subquery(starts.values("pk")[:size]))


def _narrowed(rows: QuerySet[M], ranges: Ranges, size: int) -> tuple[QuerySet[M], Ranges]:
    """The ranges' own first rows could fill the page, so nothing behind those can be on it."""
    order = str(rows.query.order_by[0])
    column, up_to = order.lstrip("-"), "gte" if order.startswith("-") else "lte"
    heads = list(_starts(rows, ranges, 1).values(column, *ranges)[:size])
    if len(heads) == size:
        rows = rows.filter(**{f"{column}__{up_to}": heads[-1][column]})
    return rows, {name: {head[name] for head in heads} for name in ranges}


def _starts(rows: QuerySet[M], ranges: Ranges, size: int) -> QuerySet[M]:
    several = {name: values for name, values in ranges.items() if len(values) > 1}
    if rows.query.is_empty() or not all(ranges.values()):
        return rows.none()
    rows = rows.filter(**{name: one for name in ranges.keys() - several for one in ranges[name]})
    if not several:
        return rows
    in_range = {name: RawSQL(f"each_{name}.column1", ()) for name in several}  # noqa: S611
    start, params = rows.filter(**in_range).values("pk")[:size].query.sql_with_params()
    tables = [
        f"(VALUES {', '.join(['(%s)'] * len(values))}) AS each_{name}"
        for name, values in several.items()
    ]
    sql = _STARTS[connection.vendor].format(
        ranges=" CROSS JOIN ".join(tables), start=start, table=rows.model._meta.db_table
    )
    bound = [value for values in several.values() for value in values]
    return _only(rows, RawSQL(sql, [*bound, *params]))  # noqa: S611


def _only(rows: QuerySet[M], pks: Subquery | RawSQL) -> QuerySet[M]:
    """Without the conditions that found them, which a planner might start from again."""
    rows = rows.all()
    rows.query.clear_where()
    return rows.filter(_Among(F("pk"), pks))


class _Among(Lookup[Any]):
    """IN, with a subquery that runs once.

    Given stale statistics, PostgreSQL would run an IN's again for each row, and take minutes.
    """

    TEMPLATES = {"postgresql": "{} = ANY(ARRAY{})", "sqlite": "{} IN {}"}

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        (key, _), (subquery, params) = map(compiler.compile, (self.lhs, self.rhs))
        return self.TEMPLATES[connection.vendor].format(key, subquery), params
