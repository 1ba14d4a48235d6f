"""Copying a SQLite installation into PostgreSQL, value for value.

Django's `dumpdata` would cut times to milliseconds, which breaks every hash chain.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import (
    DatabaseError,
    DataError,
    IntegrityError,
    OperationalError,
    connection,
    connections,
    transaction,
)
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model, TextField
from django.db.models.functions import Cast
from django.db.utils import ConnectionHandler

from reviewqueue import installation
from reviewqueue.management.base import is_behind
from reviewqueue.models import PendingScrub, SearchEntry, Tenant, User

ROWS_IN_MEMORY = 50  # each of which can hold megabytes


@contextmanager
def opened(file: Path) -> Iterator[BaseDatabaseWrapper]:
    """The SQLite database, which nothing else can open meanwhile."""
    config = installation.sqlite(file)
    config["OPTIONS"] |= {"init_command": "PRAGMA locking_mode=EXCLUSIVE", "timeout": 1}
    source = connections["source"] = ConnectionHandler({"default": {}, "source": config})["source"]
    try:
        _check(source, file)
        yield source
    finally:
        source.close()
        del connections["source"]


def copy(source: BaseDatabaseWrapper, progress: Callable[[], object]) -> int:
    """Fill the default database, wholly or not at all. Returns how many rows it took."""
    if Tenant.objects.exists() or User.objects.exists():
        raise CommandError("The PostgreSQL database already has accounts or tenants.")
    # What an erasure left in SQLite's file stays behind with it.
    models = [model for model in _tables().values() if model is not PendingScrub]
    try:
        with transaction.atomic():  # foreign keys are checked at its end, so any order will do
            rows = sum(_copy_table(source, model, progress) for model in models)
            _continue_ids(source)
    except (DataError, IntegrityError) as error:
        cause = type(error.__cause__).__name__  # the message would quote the row
        raise CommandError(f"PostgreSQL refused a row ({cause}), so nothing was moved.") from None
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return rows


def _check(source: BaseDatabaseWrapper, file: Path) -> None:
    try:
        with source.cursor() as cursor:  # the lock outlasts the transaction
            cursor.execute("BEGIN EXCLUSIVE")
            cursor.execute("COMMIT")
    except OperationalError as error:
        raise CommandError(f"Cannot have {file} to itself: {error}. Stop the server.") from None
    except DatabaseError:
        raise CommandError(f"{file} is not a SQLite database.") from None
    if is_behind(source):
        raise CommandError(f"{file} is not up to date. Run `migrate` on it first.")
    known = {*_tables(), MigrationRecorder.Migration._meta.db_table}
    for table in source.introspection.table_names():
        if table not in known and not table.startswith(SearchEntry._meta.db_table):
            raise CommandError(f"The table {table!r} belongs to no model, and would be lost.")


def _tables() -> dict[str, type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if not model._meta.proxy}


def _copy_table(
    source: BaseDatabaseWrapper, model: type[Model], progress: Callable[[], object]
) -> int:
    quote = connection.ops.quote_name
    fields = [each for each in model._meta.local_concrete_fields if not each.generated]
    table, columns = quote(model._meta.db_table), ", ".join(quote(str(f.column)) for f in fields)
    rows = model._base_manager.using(source.alias).order_by().values_list(*map(_as_stored, fields))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f"DELETE FROM {table}")  # noqa: S608 (`migrate` adds rows of its own)
        with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as stream:
            for row in rows.iterator(ROWS_IN_MEMORY):
                stream.write_row(row)
                progress()
        return int(cursor.rowcount)


def _as_stored(field: "Field[Any, Any]") -> Any:
    """Text and JSON go as they are, never parsed and written again."""
    is_text = field.get_internal_type() in {"TextField", "JSONField"}
    return Cast(field.attname, TextField()) if is_text else field.attname


def _continue_ids(source: BaseDatabaseWrapper) -> None:
    """From SQLite's own counters: the ledger may name the id of a row that is gone."""
    tables = _tables()
    with source.cursor() as counters, connection.cursor() as cursor:
        counters.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
        for table, last in counters.fetchall():
            if model := tables.get(table):
                cursor.execute(
                    "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
                    [connection.ops.quote_name(table), model._meta.pk.column, last],
                )
