"""`bulk_create` and `save` at a third of their cost, for intake and for each key press.

They prepare a column at a time instead of a value at a time, and only the columns that need it.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from django.db import connection, models

ROWS = 500  # SQLite takes 32,766 values in a statement
STORED_AS_THEY_ARE = (
    models.BooleanField,
    models.CharField,
    models.FloatField,
    models.IntegerField,
    models.TextField,
)


def insert(rows: Sequence[models.Model]) -> None:
    """Store new rows of one model, and set their primary keys."""
    for start in range(0, len(rows), ROWS):
        _insert(rows[start : start + ROWS])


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


def _insert(rows: Sequence[models.Model]) -> None:
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    names = ", ".join(quote(str(field.column)) for field in fields)
    places = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
    values = chain.from_iterable(zip(*(_column(field, rows) for field in fields), strict=True))
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {quote(meta.db_table)} ({names}) VALUES {places} "  # noqa: S608
            f"RETURNING {quote(str(meta.pk.column))}",
            list(values),
        )
        for row, (pk,) in zip(rows, cursor.fetchall(), strict=True):
            vars(row)[meta.pk.attname] = pk
            row._state.adding, row._state.db = False, connection.alias


def _column(field: "models.Field[Any, Any]", rows: Sequence[models.Model]) -> list[Any]:
    name = field.attname
    if isinstance(field, models.ForeignKey):
        for row in rows:
            if vars(row)[name] is None and (related := field.get_cached_value(row, None)):
                vars(row)[name] = related.pk  # it was stored after this row was built
    values = [vars(row)[name] for row in rows]
    if isinstance(field, (*STORED_AS_THEY_ARE, models.ForeignKey)):
        return values
    distinct = {id(value): value for value in values}  # a batch shares its time, for one
    stored = {key: field.get_db_prep_save(value, connection) for key, value in distinct.items()}
    return [stored[id(value)] for value in values]
