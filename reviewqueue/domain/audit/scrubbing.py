"""Getting erased bytes out of SQLite's files.

`secure_delete` is not enough: the search index keeps deleted words until it is merged, a page that
was rebalanced keeps stale copies of its rows, and the WAL keeps whole old pages. So the file is
rewritten, which writers wait for.
"""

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
        index = SearchEntry._meta.db_table
        with connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")  # noqa: S608
            cursor.execute("VACUUM")
        covered.update(rewritten=True)
    if _empty_the_wal():
        covered.delete()


def _empty_the_wal() -> bool:
    usual = _pragma("busy_timeout")
    _pragma(f"busy_timeout={PATIENCE_MS}")
    try:
        return not _pragma("wal_checkpoint(TRUNCATE)")  # answers whether it was blocked
    finally:
        _pragma(f"busy_timeout={usual}")


def _pragma(statement: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {statement}")
        return int(cursor.fetchone()[0])
