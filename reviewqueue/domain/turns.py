"""The queue for a lock. It is still the database's own lock that keeps writers apart."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache

from django.db import OperationalError, connection

from reviewqueue import installation

AT_ONCE = 3  # of a process's connections to PostgreSQL, for one tenant's lock
PATIENCE = 20  # seconds, as long as a SQLite writer waits

_database = cache(installation.sqlite_file)
_places: dict[int, threading.Semaphore] = {}


def to_write(tenant_id: int) -> AbstractContextManager[None]:
    if connection.in_atomic_block:  # whoever has the turn may be waiting for a lock that we hold
        return nullcontext()
    if connection.vendor == "postgresql":
        return _without_filling_the_pool(tenant_id)
    return _fairly() if _database() else nullcontext()


@contextmanager
def _without_filling_the_pool(tenant_id: int) -> Iterator[None]:
    """Or one lock that is held for long would leave other tenants no connection."""
    places = _places.get(tenant_id) or _places.setdefault(tenant_id, threading.Semaphore(AT_ONCE))
    if not places.acquire(blocking=False):
        connection.close()
        if not places.acquire(timeout=PATIENCE):
            raise OperationalError(f"tenant #{tenant_id} has been locked for {PATIENCE} s")
    try:
        yield
    finally:
        places.release()


@contextmanager
def _fairly() -> Iterator[None]:
    """Left to itself, SQLite has a blocked writer sleep and try again, for longer each time.

    The lock then stands idle, and a sweep that takes it straight back keeps a reviewer waiting.
    """
    with ExitStack() as turn:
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
