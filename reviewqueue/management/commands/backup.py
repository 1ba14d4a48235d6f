import os
import sqlite3
import subprocess
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from reviewqueue.domain import health
from reviewqueue.domain.audit import scrubbing
from reviewqueue.management.base import DataCommand
from reviewqueue.models import Heartbeat


class Command(DataCommand):
    help = "Copy the database to FILE and the secret key to FILE.key. Safe beside a running server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def check_schema(self) -> None:
        """Any version will do: the best time for a backup is just before `migrate`."""
        if Heartbeat._meta.db_table not in connection.introspection.table_names():
            raise CommandError("The database is empty. Check DATABASE_URL.")

    def handle(self, *args: Any, **options: Any) -> None:
        file: Path = options["file"]
        key_file = Path(f"{file}.key")
        if not file.parent.is_dir():
            raise CommandError(f"There is no folder {file.parent}.")
        if taken := next(filter(os.path.lexists, (file, key_file)), None):
            raise CommandError(f"{taken} exists, and a backup never replaces anything.")
        if health.key_differs():
            raise CommandError(
                "This secret key is not the server's, so the backup could not be restored. "
                "Run with the server's REVIEWQUEUE_DATA_DIR or REVIEWQUEUE_SECRET_KEY."
            )
        with _finished_at(file) as draft, _finished_at(key_file) as key_draft:
            key_draft.write_text(f"{settings.SECRET_KEY}\n")
            (_copy_sqlite if connection.vendor == "sqlite" else _dump_postgresql)(draft)
        self.stdout.write(f"Saved the database in {file} and its secret key in {key_file}.")


@contextmanager
def _finished_at(file: Path) -> Iterator[Path]:
    """A draft for the owner's eyes only, which gets the name once it is whole and on disk."""
    with NamedTemporaryFile(dir=file.parent, prefix=".reviewqueue-", delete=False) as opened:
        draft = Path(opened.name)
        try:
            yield draft
            os.fsync(opened.fileno())
            draft.rename(file)
            _sync(file.parent)  # or a power cut could take the name away again
        finally:
            draft.unlink(missing_ok=True)


def _sync(folder: Path) -> None:
    with suppress(OSError):  # not every system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy_sqlite(file: Path) -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(file)])  # one snapshot, and no writer waits for it
    with closing(sqlite3.connect(file, isolation_level=None)) as copy:
        scrubbing.scrub_copy(copy)
        if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise CommandError("The copy is damaged, so it was not kept.")


def _dump_postgresql(file: Path) -> None:
    from psycopg.conninfo import make_conninfo  # an extra

    params = connection.get_connection_params()
    libpq: dict[str, Any] = {k: v for k, v in params.items() if isinstance(v, str | int)}
    # Anyone on the machine can read a command's arguments.
    secret = {"PGPASSWORD": libpq.pop("password")} if "password" in libpq else {}
    command = ["pg_dump", "--format=custom", "--no-password", f"--file={file}"]
    try:
        dump = subprocess.run(  # noqa: S603
            [*command, f"--dbname={make_conninfo(**libpq)}"],
            env=os.environ | secret,
            stderr=subprocess.PIPE,
            text=True,
        )
    except FileNotFoundError:
        raise CommandError("Backing up PostgreSQL needs its pg_dump on the PATH.") from None
    if dump.returncode:
        raise CommandError(" ".join(dump.stderr.split()) or "pg_dump was stopped.")
