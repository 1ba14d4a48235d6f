"""Copying a whole database into a file and back, each time wholly or not at all."""

import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import CommandError
from django.db import connection

from reviewqueue.domain.audit import scrubbing
from reviewqueue.models import LedgerEntry


def key_beside(backup: Path) -> Path:
    return Path(f"{backup}.key")


def save(backup: Path) -> None:
    with finished_at(backup) as draft:
        if connection.vendor == "postgresql":
            _run("pg_dump", "--format=custom", f"--file={draft}")
            return
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(draft)])  # one snapshot, and no writer waits
        with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
            scrubbing.scrub_copy(copy)
        if not _is_whole(draft):
            raise CommandError("The copy is damaged, so it was not kept.")


def restore_sqlite(backup: Path, database: Path) -> None:
    # SQLite would replay a log that was left behind into the new file, and so corrupt it.
    if taken := next(filter(os.path.lexists, (database, Path(f"{database}-wal"))), None):
        raise CommandError(f"{taken} exists, and a restore never replaces anything.")
    if (log := Path(f"{backup}-wal")).exists():
        raise CommandError(f"{backup} is not a backup: its latest changes are in {log}.")
    with finished_at(database) as draft:
        shutil.copyfile(backup, draft)
        if not _is_whole(draft):
            raise CommandError(f"{backup} is damaged, or is not a backup of SQLite.")


def restore_postgresql(backup: Path) -> None:
    if connection.introspection.table_names():
        raise CommandError("The database has tables, and a restore never replaces anything.")
    _run("pg_restore", "--no-owner", "--single-transaction", str(backup.absolute()))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # a dump holds no statistics


@contextmanager
def finished_at(file: Path) -> Iterator[Path]:
    """A draft for the owner's eyes only, which gets the name once it is whole and on disk."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent, prefix=".reviewqueue-") as folder:
        (draft := Path(folder, file.name)).touch(mode=0o600)
        with draft.open("rb") as opened:
            yield draft
            os.fsync(opened.fileno())
        file.touch(mode=0o600, exist_ok=False)  # a rename would replace what appeared meanwhile
        draft.rename(file)
    _sync(file.parent)  # or a power cut could take the name away again


def _sync(folder: Path) -> None:
    with suppress(OSError):  # not every system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_whole(file: Path) -> bool:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as copy:
        columns = copy.execute(f"PRAGMA table_info({LedgerEntry._meta.db_table})").fetchall()
        (page_size,) = copy.execute("PRAGMA page_size").fetchone()
        # SQLite takes the missing end of a last page for zeros.
        if columns and file.stat().st_size % page_size == 0:
            return bool(copy.execute("PRAGMA quick_check").fetchone() == ("ok",))
    return False


def _run(program: str, *arguments: str) -> None:
    """One of PostgreSQL's own programs, on our database."""
    from psycopg.conninfo import make_conninfo  # an extra

    params = connection.get_connection_params()
    libpq: dict[str, Any] = {k: v for k, v in params.items() if isinstance(v, str | int)}
    # Anyone on the machine can read a command's arguments.
    secret = {"PGPASSWORD": libpq.pop("password")} if "password" in libpq else {}
    command = [program, "--no-password", f"--dbname={make_conninfo(**libpq)}", *arguments]
    try:
        done = subprocess.run(command, env=os.environ | secret, stderr=subprocess.PIPE, text=True)  # noqa: S603
    except FileNotFoundError:
        raise CommandError(f"This needs PostgreSQL's {program} on the PATH.") from None
    if done.returncode:
        raise CommandError(" ".join(done.stderr.split()) or f"{program} was stopped.")
