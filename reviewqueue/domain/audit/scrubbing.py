"""Getting erased bytes out of SQLite's files.

`secure_delete` is not enough: the search index keeps deleted words until it is merged, a page that
was rebalanced keeps stale copies of its rows, and the WAL keeps whole old pages. So the file is
rewritten, which writers wait for.
"""

import sqlite3
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from reviewqueue.models import EventType, PendingScrub, SearchEntry, Tenant

# A larger file waits, so that many erasures share one pause, and pauses take under 1% of the time.
AT_ONCE_MEGABYTES = 25
WAIT_PER_MEGABYTE = timedelta(seconds=3)

PATIENCE_MS = 2000  # for readers of the WAL, during which nobody can write


def owe() -> None:
    """Call this in the transaction that erases, before its entries are made: see `owed_to`."""
    if connection.vendor == "sqlite":
        PendingScrub.objects.create()


def owed() -> bool:
    return PendingScrub.objects.exists()


def owed_to(tenant: Tenant) -> bool:
    """For its own erasures. That another tenant has erased is none of its business."""
    oldest = PendingScrub.objects.order_by("pk").values("created_at")[:1]
    return tenant.ledger.filter(action=EventType.ERASED, at__gte=oldest).exists()


def scrub_when_due() -> None:
    if oldest := PendingScrub.objects.order_by("pk").first():
        megabytes = _pragma("page_count") * _pragma("page_size") / 2**20
        if timezone.now() >= oldest.created_at + WAIT_PER_MEGABYTE * (
            megabytes - AT_ONCE_MEGABYTES
        ):
            scrub()


def scrub() -> None:
    """It stays `owed` inside a transaction, or if a long read keeps the WAL in use."""
    newest = PendingScrub.objects.order_by("pk").last()
    if newest is None or connection.in_atomic_block:
        return
    covered = PendingScrub.objects.filter(pk__lte=newest.pk)
    if not newest.rewritten:
        with connection.cursor() as cursor:
            _rewrite(cursor.execute)
        covered.update(rewritten=True)
    if _empty_the_wal():
        covered.delete()


def scrub_copy(copy: sqlite3.Connection) -> None:
    """A backup made between an erasure and its scrub has the old words in its search index."""
    if copy.execute(f"SELECT 1 FROM {PendingScrub._meta.db_table} LIMIT 1").fetchall():  # noqa: S608
        _rewrite(copy.execute)


def _rewrite(execute: Callable[[str], object]) -> None:
    index = SearchEntry._meta.db_table
    execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")  # noqa: S608
    execute("VACUUM")


def _empty_the_wal() -> bool:
    usual, deadline = _pragma("busy_timeout"), time.monotonic() + PATIENCE_MS / 1000
    _pragma(f"busy_timeout={PATIENCE_MS}")
    try:
        # SQLite waits for readers, but gives up at once if another checkpoint is under way.
        while (blocked := _pragma("wal_checkpoint(TRUNCATE)")) and time.monotonic() < deadline:
            time.sleep(0.05)
        return not blocked
    finally:
        _pragma(f"busy_timeout={usual}")


def _pragma(statement: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {statement}")
        return int(cursor.fetchone()[0])
