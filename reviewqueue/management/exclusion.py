"""Work that only one node at a time should do. A lock ends with the process that holds it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection

from reviewqueue import installation


@contextmanager
def in_turn(name: str) -> Iterator[None]:
    """Waits until no other process is inside."""
    if connection.vendor == "postgresql":
        with _advisory_lock("pg_advisory_lock", name):
            yield
    elif (file := installation.sqlite_file()) and file.exists():
        from filelock import FileLock  # here, to keep it out of the processes that never migrate

        with FileLock(f"{file}.{name}.lock", mode=0o600):
            yield
    else:
        yield


@contextmanager
def if_free(name: str) -> Iterator[bool]:
    """Yields False, at once, if another node is inside. SQLite has only the one node."""
    if connection.vendor == "postgresql":
        with _advisory_lock("pg_try_advisory_lock", name) as taken:
            yield taken
    else:
        yield True


@contextmanager
def _advisory_lock(function: str, name: str) -> Iterator[bool]:
    key = zlib.crc32(f"reviewqueue.{name}".encode())
    taken = _call(function, key) is not False  # the one that waits answers nothing
    try:
        yield taken
    finally:
        if taken:
            with suppress(Error):  # a connection that broke has let go already
                _call("pg_advisory_unlock", key)


def _call(function: str, key: int) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key])
        return cursor.fetchone()[0]
