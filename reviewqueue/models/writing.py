"""`Model()`, `bulk_create` and `save` at a third of their cost, for intake and for each key press.

They prepare a column at a time instead of a value at a time, and only the columns that need it.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from django.db import connection, connections, models
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)
Values = list[tuple[Any, ...]]
Statement = tuple[str, list[Any]]

ROWS = 50  # SQLite keeps each statement that it has compiled, and a long one is megabytes
STORED_AS_THEY_ARE = (
    models.BooleanField,
    models.CharField,
    models.FloatField,
    models.IntegerField,
    models.TextField,
)


def new(model: type[M], **values: Any) -> M:
    """An unsaved row. Name a related row by its id, or set it afterwards."""
    constants, factories = _defaults(model)
    if unknown := values.keys() - constants.keys():
        raise TypeError(f"{model.__name__} has no column {unknown.pop()}.")
    made = {name: make() for name, make in factories.items() if name not in values}
    row = model.__new__(model)
    row.__dict__ = {"_state": ModelState(), **constants, **made, **values}
    return row


def insert(rows: Sequence[models.Model]) -> None:
    """Store new rows of one model, and set their primary keys."""
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    table, key = quote(meta.db_table), quote(str(meta.pk.column))
    columns = [str(field.column) for field in fields]
    values = list(zip(*(_column(field, rows) for field in fields), strict=True))
    pks = []
    with connection.cursor() as cursor:
        for source, params in _SOURCES[connection.vendor](table, columns, values):
            cursor.execute(
                f"INSERT INTO {table} ({_listed(columns)}) {source} RETURNING {key}", params
            )
            pks += cursor.fetchall()
    alias = connection.alias
    # Keys are given out in order, but neither database promises to return them so.
    for row, (pk,) in zip(rows, sorted(pks), strict=True):
        if meta.auto_field:
            vars(row)[meta.pk.attname] = pk
        row._state.adding, row._state.db = False, alias


def update(row: models.Model, *names: str) -> None:
    """Store these fields of one row."""
    meta, quote = row._meta, connection.ops.quote_name
    fields = [field for field in meta.concrete_fields if field.name in names]
    changes = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {quote(meta.db_table)} SET {changes} WHERE {quote(str(meta.pk.column))} = %s",  # noqa: S608
            [*(_column(field, [row])[0] for field in fields), row.pk],
        )


def _placeholders(table: str, columns: list[str], values: Values) -> Iterator[Statement]:
    places = f"({', '.join(['%s'] * len(columns))})"
    for start in range(0, len(values), ROWS):
        some = values[start : start + ROWS]
        yield f"VALUES {', '.join([places] * len(some))}", list(chain.from_iterable(some))


def _one_document(table: str, columns: list[str], values: Values) -> Iterator[Statement]:
    """psycopg parses a statement with many placeholders anew each time, in Python."""
    records = [dict(zip(columns, row, strict=True)) for row in values]
    document = json.dumps(records, ensure_ascii=False, default=str)  # times and UUIDs
    yield f"SELECT {_listed(columns)} FROM json_populate_recordset(NULL::{table}, %s)", [document]  # noqa: S608


_SOURCES = {"sqlite": _placeholders, "postgresql": _one_document}


def _listed(columns: list[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, columns))


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], dict[str, Any]]:
    fields = model._meta.concrete_fields
    factories = {f.attname: f.default for f in fields if f.has_default() and callable(f.default)}
    return {field.attname: field.get_default() for field in fields}, factories


def _column(field: "models.Field[Any, Any]", rows: Sequence[models.Model]) -> list[Any]:
    values = list(map(itemgetter(field.attname), map(vars, rows)))
    if isinstance(field, STORED_AS_THEY_ARE):
        return values
    if isinstance(field, models.ForeignKey):
        for index, row in enumerate(rows):
            # The related row may have been stored after this one was built.
            if values[index] is None and (related := row._state.fields_cache.get(field.name)):
                values[index] = vars(row)[field.attname] = related.pk
        return values
    distinct = {id(value): value for value in values}  # a batch shares its time, for one
    database = connections[connection.alias]
    stored = {key: field.get_db_prep_save(value, database) for key, value in distinct.items()}
    return [stored[id(value)] for value in values]
