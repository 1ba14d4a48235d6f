"""Long polling.

One thread in each process asks the database, on behalf of all its waiters, whether anything has
changed. So a decision made in any process, on any node, wakes them, and waiting costs little.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from django.db import close_old_connections, connection
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse

from reviewqueue.api import throttling
from reviewqueue.models import Item, LedgerEntry, Tenant

# Below the server's thread count, so that reviewers always find a thread free.
MAX_WAITERS = 200
INTERVAL = 0.05

T = TypeVar("T")
Probe = Callable[[Collection[int]], dict[int, object]]


def settled(item_ids: Collection[int]) -> dict[int, object]:
    items = Item.objects.filter(pk__in=item_ids).exclude(status="pending")
    return dict(items.values_list("pk", "status"))


def ledger_heads(tenant_ids: Collection[int]) -> dict[int, object]:
    newest = LedgerEntry.objects.filter(tenant=OuterRef("pk")).order_by("-sequence")
    heads = Tenant.objects.filter(pk__in=tenant_ids).annotate(
        head=Subquery(newest.values("sequence")[:1])
    )
    return dict(heads.values_list("pk", "head"))


def poll(
    fetch: Callable[[], T],
    is_news: Callable[[T], object],
    *,
    watch: Probe,
    keys: Iterable[int],
    seconds: float,
    response: HttpResponse,
) -> T:
    """Fetch again whenever `watch` sees one of `keys` change, until there is news or no time."""
    deadline, keys = time.monotonic() + seconds, set(keys)
    while True:
        # Read first, so that a change made during the fetch is not missed.
        seen = watch(keys) if seconds else {}
        result = fetch()
        if is_news(result) or (remaining := deadline - time.monotonic()) <= 0:
            return result
        if not _watcher.wait(_Waiter(watch, keys, seen), remaining):
            response["Retry-After"] = "1"
            return result


def stop() -> None:
    """The server is shutting down: answer every waiter now, and tell it to come back."""
    _watcher.stop()


@dataclass(eq=False)
class _Waiter:
    probe: Probe
    keys: set[int]
    seen: dict[int, object]
    woken: threading.Event = field(default_factory=threading.Event)


class _Watcher:
    def __init__(self) -> None:
        self._waiters: set[_Waiter] = set()
        self._lock = threading.Lock()
        self._running = False
        self._stopped = False

    def wait(self, waiter: _Waiter, seconds: float) -> bool:
        """Returns False, at once, if there is no room for another waiter or the server stops."""
        with self._lock:
            if self._stopped or len(self._waiters) >= MAX_WAITERS:
                return False
            self._waiters.add(waiter)
            if not self._running:
                self._running = True
                threading.Thread(target=self._watch, name="long-polls", daemon=True).start()
        connection.close()  # there are far fewer connections than waiters
        throttling.step_aside()
        waiter.woken.wait(seconds)
        with self._lock:
            self._waiters.remove(waiter)
        return not self._stopped

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for waiter in self._waiters:
                waiter.woken.set()

    def _watch(self) -> None:
        while True:
            time.sleep(INTERVAL)
            with self._lock:
                waiters = list(self._waiters)
            try:
                for probe in {waiter.probe for waiter in waiters}:
                    _wake_changed(probe, [each for each in waiters if each.probe is probe])
            except Exception:
                for waiter in waiters:
                    waiter.woken.set()  # its own query will report the trouble
            close_old_connections()


def _wake_changed(probe: Probe, waiters: list[_Waiter]) -> None:
    now = probe({key for waiter in waiters for key in waiter.keys})
    for waiter in waiters:
        if any(now.get(key) != waiter.seen.get(key) for key in waiter.keys):
            waiter.woken.set()


_watcher = _Watcher()
