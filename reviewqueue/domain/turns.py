"""A fair queue for SQLite's one write lock.

Left to itself, SQLite has a blocked writer sleep and try again, for longer each time. The lock then
stands idle, and a sweep that takes it straight back can keep a reviewer waiting for seconds.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from django.db import connection

from reviewqueue import installation

_database = cache(installation.sqlite_file)


@contextmanager
def to_write() -> Iterator[None]:
    """Only for fairness: it is still SQLite's own lock that keeps writers apart."""
    with ExitStack() as turn:
        # Inside a transaction we hold SQLite's lock, and whoever has the turn is waiting for it.
        if connection.vendor == "sqlite" and not connection.in_atomic_block and _database():
            with _flock("next"):  # whoever just had the turn must pass the one who is next
                turn.enter_context(_flock("turn"))
        yield


@contextmanager
def _flock(name: str) -> Iterator[None]:
    # Empty, and readable by all, so that a command run as root cannot lock the server out.
    descriptor = os.open(f"{_database()}.{name}.lock", os.O_CREAT | os.O_RDONLY, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
