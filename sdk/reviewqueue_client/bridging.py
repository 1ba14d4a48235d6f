"""What every bridge does: talk to the server, in a loop that outlasts it."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import ClassVar, Self

from reviewqueue_client import batching
from reviewqueue_client.connection import Connection
from reviewqueue_client.errors import Unavailable
from reviewqueue_client.protocol import LARGEST_PAGE, Json
from reviewqueue_client.restores import Witnesses

logger = logging.getLogger("reviewqueue_client")

HEARTBEAT = 30.0
PATIENCE = 3.0  # short, because the loop itself tries again and `stop` should not wait long
TICK = 1  # seconds between two looks at an idle engine
_SHORTEST_PASS = 0.25

APPLIED: Json = {"state": "applied"}


def failed(cause: str) -> Json:
    return {"state": "failed", "cause": cause}


def _is_closed(result: Json) -> bool:
    """Tell from a batch's result whether the server has that item, and no longer for review."""
    error = result["error"]
    return bool(error["code"] == "erased" if error else result["status"] != "pending")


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
        self.witnesses = Witnesses(self)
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
        found: list[Json] = []
        for reply in self.connection.pages("/deliveries", params, wait=wait):
            found += reply.data["items"]
            if wait and not found:
                self.stopping.wait(reply.retry_after)
        return found

    def report(self, deliveries: Sequence[Json], reports: Sequence[Json]) -> None:
        """Say what came of each delivery: `APPLIED` or `failed(cause)`, with any belief."""
        items = []
        for delivery, report in zip(deliveries, reports, strict=True):
            items.append({"delivery_id": delivery["delivery_id"], **report})
            if cause := report.get("cause"):
                logger.warning("The decision on %r was not applied: %s", delivery["id"], cause)
            else:
                self.witnesses.add(delivery)
        results = self.post("/deliveries", items)
        # A belief that the server cannot store must not keep its decision waiting.
        self.post(
            "/deliveries",
            (
                {**item, "belief": None}
                for item, result in zip(items, results, strict=True)
                if result["error"]
            ),
        )

    def post(self, path: str, items: Iterable[Json]) -> list[Json]:
        """Send any number of items to a batch endpoint, and return a result for each."""
        return self.post_groups(path, [[item] for item in items])

    def post_groups(self, path: str, groups: Sequence[Sequence[Json]]) -> list[Json]:
        """Like `post`, for items of which some must share a batch."""
        return batching.post(self.connection, path, {"tenant_id": self.tenant_id}, groups)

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
