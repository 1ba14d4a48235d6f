"""What every bridge needs: a lock, a memory, batches, and a loop that outlasts the server."""

import json
import logging
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self
from uuid import uuid4

import filelock

from reviewqueue_client.connection import Connection
from reviewqueue_client.errors import BridgeError, Unavailable
from reviewqueue_client.protocol import LARGEST_PAGE, encode
from reviewqueue_client.protocol import Json as Json

logger = logging.getLogger("reviewqueue_client")

BATCH_ITEMS = 1000
BATCH_BYTES = 30_000_000  # the API's 32 MB, less room for the envelope
HEARTBEAT = 30.0
PATIENCE = 3.0  # short, because the loop itself tries again and `stop` should not wait long
TICK = 1  # seconds between two looks at an idle engine
_SHORTEST_PASS = 0.25


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only bridge of an engine's file. The system frees the lock of a killed process."""
    path = path.resolve()
    lock = filelock.FileLock(f"{path}.reviewqueue-lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BridgeError(f"another bridge is already running on {path}") from None
    except OSError as error:
        raise BridgeError(f"cannot write beside {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


class Sidecar:
    """A bridge's durable notes on one engine file, kept beside it as FILE.reviewqueue.

    `source` is the name by which the server knows the file, since a path may name a patient.
    Each write is atomic and on disk when it returns. No descriptor is held between calls.
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(f"{path.resolve()}.reviewqueue")
        # Notes may name a patient. If this fails, so does opening, which says why.
        with suppress(OSError):
            if not self.path.exists():
                self.path.touch(mode=0o600)
        with self._transaction() as db:
            db.execute("BEGIN")
            db.execute("CREATE TABLE IF NOT EXISTS source (id TEXT NOT NULL)")
            db.execute("CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT)")
            if (row := db.execute("SELECT id FROM source").fetchone()) is None:
                row = (uuid4().hex,)
                db.execute("INSERT INTO source VALUES (?)", row)
        self.source: str = row[0]

    def read(self) -> dict[str, Any]:
        with self._transaction() as db:
            return {key: json.loads(value) for key, value in db.execute("SELECT * FROM notes")}

    def write(self, notes: Mapping[str, Any] | None = None, *, forget: Iterable[str] = ()) -> None:
        """Set some notes, to any JSON values, and drop others."""
        rows = [(key, json.dumps(value)) for key, value in (notes or {}).items()]
        with self._transaction() as db:
            db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)
            db.executemany("DELETE FROM notes WHERE key = ?", [(key,) for key in forget])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise BridgeError(f"cannot use {self.path}: {error}") from None


def _is_closed(result: Json) -> bool:
    """Tell from a batch's result whether the server has that item, and no longer for review."""
    error = result["error"]
    return bool(error["code"] == "erased" if error else result["status"] != "pending")


def batches(groups: Iterable[Sequence[Json]]) -> Iterator[list[Json]]:
    """Pack items under the API's limits, in order, splitting only a group that fits no batch."""
    batch: list[Json] = []
    size = 0

    def overflows(items: int, weight: int) -> bool:
        return bool(batch) and (len(batch) + items > BATCH_ITEMS or size + weight > BATCH_BYTES)

    for group in groups:
        weights = [len(encode(item)) + 1 for item in group]
        if overflows(len(group), sum(weights)):
            yield batch
            batch, size = [], 0
        for item, weight in zip(group, weights, strict=True):
            if overflows(1, weight):
                yield batch
                batch, size = [], 0
            batch.append(item)
            size += weight
    if batch:
        yield batch


class Bridge(ABC):
    """The loop of a bridge. A subclass says how to hold its engine, and what one pass does.

    Call `run()` or `run_once()`, or for a thread `start()` and `stop()`, or use `with`.
    """

    engine: ClassVar[str]

    def __init__(
        self,
        *,
        name: str,
        url: str | None = None,
        token: str | None = None,
        tenant_id: str | None = None,
    ) -> None:
        self.name = name
        self.tenant_id = tenant_id
        self.connection = Connection(url, token, patience=PATIENCE)
        self.stopping = threading.Event()
        self._next_heartbeat = 0.0
        self._thread: threading.Thread | None = None
        self._failure: Exception | None = None

    @abstractmethod
    def open(self, stack: ExitStack) -> None:
        """Take locks and open files, leaving it to `stack` to let go of them."""

    @abstractmethod
    def sync(self, *, wait: int) -> None:
        """Make one pass, giving `wait` to `deliveries`. It may be cut short at any point."""

    def tenants(self) -> Iterable[str | None]:
        """Name the tenants that hear this bridge's heartbeat."""
        return [self.tenant_id]

    def deliveries(self, *, wait: int = 0) -> list[Json]:
        """List what is yet to be applied, waiting up to `wait` seconds for there to be any."""
        params = {"bridge": self.name, "tenant_id": self.tenant_id, "limit": LARGEST_PAGE}
        first = self.connection.endpoint.call("GET", "/deliveries", params={**params, "wait": wait})
        reply = self.connection.run(first)
        page = reply.data
        found: list[Json] = page["items"]
        if wait and not found:
            self.stopping.wait(reply.retry_after)
        while cursor := page["next_cursor"]:
            page = self.connection.request(
                "GET", "/deliveries", params={**params, "cursor": cursor}
            )
            found += page["items"]
        return found

    def post(self, path: str, items: Iterable[Json]) -> list[Json]:
        """Send any number of items to a batch endpoint, and return a result for each."""
        return self.post_groups(path, ([item] for item in items))

    def post_groups(self, path: str, groups: Iterable[Sequence[Json]]) -> list[Json]:
        """Like `post`, for items of which some must share a batch."""
        results: list[Json] = []
        for batch in batches(groups):
            if len(batch) == 1 and len(encode(batch)) > BATCH_BYTES:
                # The server would refuse the request itself, which would stop the whole bridge.
                error = {"code": "too_large", "detail": "it is larger than a request may be"}
                results.append({"outcome": "refused", "id": None, "status": None, "error": error})
                continue
            results += self.connection.request(
                "POST", path, params={"tenant_id": self.tenant_id}, json={"items": batch}
            )["results"]
        return results

    def follow_up(
        self, kind: str, results: Mapping[str, Json], tenants: Mapping[str, str | None]
    ) -> dict[str, str]:
        """Take the results of mirroring, by id, and return why any will never get a decision.

        The server is told of those that it has closed: a restore may have lost their decisions.
        """
        closed = [item_id for item_id, result in results.items() if _is_closed(result)]
        reports = (
            {"kind": kind, "id": each, "tenant_id": tenants.get(each) or "", "outcome": "pending"}
            for each in closed
        )
        last = dict(results)
        last.update(zip(closed, self.post("/bridges/outcomes", reports), strict=True))
        return {item_id: each["error"]["detail"] for item_id, each in last.items() if each["error"]}

    def run_once(self) -> None:
        """Make one full pass. A server that is down is an error."""
        with self._opened():
            self._pass(wait=0)

    def run(self) -> None:
        """Work until `stop()`, waiting out a server that is down."""
        with self._opened():
            self._loop()

    def start(self) -> Self:
        """Run in a thread. A missing or locked file raises here, in the caller's thread."""
        opened = self._opened()

        def work() -> None:
            try:
                with opened:
                    self._loop()
            except Exception as error:
                logger.error("The %s bridge has stopped: %s", self.engine, error)
                self._failure = error

        self._thread = threading.Thread(target=work, name=f"{self.engine} bridge", daemon=True)
        self._thread.start()
        return self

    def stop(self) -> None:
        """End the loop after its current pass, and raise whatever ended the thread early."""
        self.stopping.set()
        if self._thread is not None:
            self._thread.join()
        self.connection.close()
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def _opened(self) -> ExitStack:
        with ExitStack() as stack:
            self.open(stack)
            return stack.pop_all()

    def _loop(self) -> None:
        down = False
        while not self.stopping.is_set():
            started = time.monotonic()
            try:
                self._pass(wait=TICK)
            except Unavailable as error:
                if not down:
                    logger.warning("%s; waiting for it", error)
                down = True
            else:
                if down:
                    logger.warning("Working again")
                down = False
            # A delivery that cannot be applied yet ends every long poll at once.
            self.stopping.wait(started + _SHORTEST_PASS - time.monotonic())

    def _pass(self, *, wait: int) -> None:
        if time.monotonic() >= self._next_heartbeat:
            for tenant_id in self.tenants():
                self.connection.request(
                    "POST",
                    "/bridges",
                    params={"tenant_id": tenant_id},
                    json={"name": self.name, "engine": self.engine},
                )
            self._next_heartbeat = time.monotonic() + HEARTBEAT
        self.sync(wait=wait)
