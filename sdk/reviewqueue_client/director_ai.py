"""The dashboard for a program that keeps its own director-ai `review.db` and cannot change."""

import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reviewqueue_client.bridging import BATCH_ITEMS, Bridge, Sidecar, exclusive, logger
from reviewqueue_client.commands import bridge_options, one_line_errors, run_bridge
from reviewqueue_client.errors import BridgeError, Unavailable
from reviewqueue_client.protocol import Json

if TYPE_CHECKING:
    from director_ai.core.runtime.human_review import HumanReviewCase, HumanReviewQueue

_OUTCOMES = {
    "approve": "approved",
    "reject": "rejected",
    "request_retry": "retry_requested",
    "release": "released",
}
# director-ai lets a decision's metadata overwrite these in the retry payload.
_ROUTING = {"case_id", "tenant_id", "request_id", "evidence_refs", "reason"}
_SECOND_CHANCE = 60.0  # seconds until a case that the server refused is offered again


class DirectorAIBridge(Bridge):
    """Mirror a file's pending cases, write decisions back once, and reflect what happens there.

    `tenant_id` is for the cases that name none. Releasing is left to the program.
    """

    engine = "director-ai"

    def __init__(
        self,
        path: str | Path,
        *,
        url: str | None = None,
        token: str | None = None,
        tenant_id: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name or "", url=url, token=token)
        self.path = Path(path)
        self._default_tenant = tenant_id
        self._mirrored: set[str] = set()
        self._refused: set[str] = set()
        self._second_chance = math.inf
        self._approved: set[str] = set()  # reported as such, and watched for their release
        self._seen_version: int | None = None

    def open(self, stack: ExitStack) -> None:
        # director-ai would create a missing file, and add its tables to a foreign one.
        self._identity = self._identify()
        with self._file_errors():
            address = f"{self.path.resolve().as_uri()}?mode=rw"
            self._file = sqlite3.connect(address, uri=True, check_same_thread=False)
            stack.callback(self._file.close)
            if not self._file.execute("PRAGMA table_info(human_review_cases)").fetchall():
                raise BridgeError(f"{self.path} is not a director-ai review queue")
        try:
            from director_ai.core.runtime.human_review import HumanReviewQueue
        except ImportError:
            raise BridgeError("this bridge needs reviewqueue-client[director-ai]") from None
        self._queue_class = HumanReviewQueue
        stack.enter_context(exclusive(self.path))
        self._sidecar = Sidecar(self.path)
        # The cases that the server may know and that can still change here, with their tenants.
        self._watched: dict[str, str | None] = self._sidecar.read()
        self.name = self.name or f"director-ai-{self._sidecar.source[:8]}"

    def tenants(self) -> Iterable[str]:
        return [row["tenant_id"] for row in self.connection.request("GET", "/tenants")["items"]]

    def run_once(self) -> None:
        super().run_once()
        if self._refused:
            raise BridgeError(f"{len(self._refused)} case(s) could not be mirrored")

    def sync(self, *, wait: int) -> None:
        if time.monotonic() >= self._second_chance:
            self._refused, self._second_chance, self._seen_version = set(), math.inf, None
        if self._identify() != self._identity:
            raise BridgeError(f"{self.path} was replaced: start the bridge again")
        with self._file_errors():
            # Moves with every commit of another connection, unlike any time in the file.
            (version,) = self._file.execute("PRAGMA data_version").fetchone()
        if version != self._seen_version:
            with self._queue() as queue:
                pending = self._pending()
                # A restore can make any case pending again, and it is then news again.
                self._mirrored &= pending.keys()
                self._approved -= pending.keys()
                self._mirror(queue, pending)
                self._reflect([case for case in self._watched if case not in pending])
            self._seen_version = version
        ours = [row for row in self.deliveries(wait=wait) if row["source"] == self._sidecar.source]
        if ours:
            with self._queue() as queue:
                self.post("/deliveries", [self._deliver(queue, delivery) for delivery in ours])

    def _pending(self) -> dict[str, str | None]:
        """Map pending cases to their tenants. `list_cases` would load every text each time."""
        rows = self._file.execute(
            "SELECT case_id, tenant_id FROM human_review_cases"
            " WHERE status = 'pending' ORDER BY created_at"
        )
        return {case_id: tenant_id or self._default_tenant for case_id, tenant_id in rows}

    def _mirror(self, queue: "HumanReviewQueue", pending: dict[str, str | None]) -> None:
        new = [case for case in pending if case not in self._mirrored and case not in self._refused]
        for start in range(0, len(new), BATCH_ITEMS):
            found = (self._read(queue, case_id) for case_id in new[start : start + BATCH_ITEMS])
            cases = [case for case in found if case is not None]
            ids = [case.case_id for case in cases]
            # Noted first: after a kill, a case that has left the pending list must be looked up.
            unknown = {case_id: pending[case_id] for case_id in ids if case_id not in self._watched}
            self._sidecar.write(unknown)
            self._watched |= unknown
            results = self.post("/cases/batch", map(self._as_item, cases))
            refusals = self.follow_up("case", dict(zip(ids, results, strict=True)), pending)
            for case_id, why in refusals.items():
                self._refuse(case_id, why)
            self._mirrored |= set(ids) - refusals.keys()
            # A refused id may be another case's, about which this file has nothing to say.
            self._forget(self._refused & unknown.keys())

    def _reflect(self, left: list[str]) -> None:
        """Report what became of cases that are no longer pending in the file."""
        still_approved = self._file.execute(
            "SELECT case_id FROM human_review_cases WHERE status = 'approved'"
        )
        quiet = self._approved.intersection(case_id for (case_id,) in still_approved)
        histories = self._histories([case_id for case_id in left if case_id not in quiet])
        reports = [
            _given({"kind": "case", "id": case_id, "tenant_id": self._watched[case_id], **step})
            for case_id, history in histories.items()
            for step in history
        ]
        for report, result in zip(reports, self.post("/bridges/outcomes", reports), strict=True):
            if result["outcome"] == "refused" and result["error"]["code"] != "not_found":
                logger.warning(
                    "Case %r was not updated: %r", report["id"], result["error"]["detail"]
                )
        approved = {case for case, steps in histories.items() if steps[-1]["outcome"] == "approved"}
        self._approved |= approved
        self._forget(histories.keys() - approved)

    def _histories(self, case_ids: list[str]) -> dict[str, list[Json]]:
        """Read outcomes in one scan: the table has no index, so `decisions` scans it each time."""
        if not case_ids:
            return {}
        rows = self._file.execute(
            "SELECT case_id, action, reviewer_id, json_extract(metadata, '$.release_id')"
            " FROM human_review_decisions WHERE case_id IN (SELECT value FROM json_each(?))"
            " ORDER BY rowid",
            [json.dumps(case_ids)],
        )
        found = defaultdict(list)
        for case_id, action, reviewer_id, release_id in rows:
            step = {"outcome": _OUTCOMES[action], "reviewer_id": reviewer_id}
            found[case_id].append(
                step | {"release_id": release_id} if action == "release" else step
            )
        return {case_id: found[case_id] or [{"outcome": "missing"}] for case_id in case_ids}

    def _deliver(self, queue: "HumanReviewQueue", delivery: Json) -> Json:
        cause = self._apply(queue, delivery["id"], delivery["decision"])
        if cause is None:
            self._mirrored.discard(delivery["id"])
        else:
            logger.warning("The decision on case %r was not applied: %s", delivery["id"], cause)
        state = "applied" if cause is None else "failed"
        return _given({"delivery_id": delivery["delivery_id"], "state": state, "cause": cause})

    def _apply(self, queue: "HumanReviewQueue", case_id: str, decision: Json) -> str | None:
        """Write a decision unless it is there already. Return the cause if that cannot be."""
        action, reviewer_id = decision["action"], decision["reviewer_id"]
        metadata = decision["metadata"] or {}
        if action == "request_retry":
            metadata = {name: value for name, value in metadata.items() if name not in _ROUTING}
        try:
            case = queue.get_case(case_id)
            if action == "approve" and case.status == "pending" and not self._reviewed(queue, case):
                return "text_changed"
            queue.decide(
                case_id,
                reviewer_id=reviewer_id,
                action=action,
                reason=decision["reason"] or "",
                metadata=metadata,
            )
        except KeyError:
            return "missing"
        except ValueError:
            return "refused"
        except PermissionError:
            # Either this decision, written just before a kill, or somebody else's.
            made = {(row.action, row.reviewer_id) for row in queue.decisions(case_id)}
            return None if (action, reviewer_id) in made else "settled_elsewhere"
        return None

    def _reviewed(self, queue: "HumanReviewQueue", case: "HumanReviewCase") -> bool:
        """Ask the server, which takes a known id again only with the content that it showed."""
        (result,) = self.post("/cases/batch", [self._as_item(case)])
        unchanged = queue.get_case(case.case_id).candidate_text == case.candidate_text
        return unchanged and result["outcome"] == "exists"

    def _as_item(self, case: "HumanReviewCase") -> Json:
        item = case.to_dict(include_candidate=True)
        for name in ("status", "release_id", "created_at", "updated_at"):
            del item[name]
        item["tenant_id"] = case.tenant_id or self._default_tenant
        return _given(item | {"bridge": self.name, "source": self._sidecar.source})

    def _read(self, queue: "HumanReviewQueue", case_id: str) -> "HumanReviewCase | None":
        try:
            return queue.get_case(case_id)
        except KeyError:
            return None
        except ValueError:
            self._refuse(case_id, "director-ai cannot read it")
            return None

    def _refuse(self, case_id: str, why: str) -> None:
        logger.warning("Case %r is not mirrored: %r", case_id, why)
        self._refused.add(case_id)
        self._second_chance = min(self._second_chance, time.monotonic() + _SECOND_CHANCE)

    def _forget(self, case_ids: set[str]) -> None:
        if case_ids:
            self._sidecar.write(forget=case_ids)
        for case_id in case_ids:
            del self._watched[case_id]
        self._approved -= case_ids

    def _identify(self) -> int:
        if not self.path.is_file():
            raise BridgeError(f"there is no file {self.path}")
        return self.path.stat().st_ino

    @contextmanager
    def _queue(self) -> Iterator["HumanReviewQueue"]:
        # Opened afresh, because a failed write leaves director-ai inside its transaction.
        with self._file_errors(), closing(self._queue_class(self.path)) as queue:
            yield queue

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise Unavailable(f"{self.path} is locked by another program") from None
            raise BridgeError(f"cannot use {self.path}: {error}") from None


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


@click.command("director-ai")
@click.argument("db_file", type=click.Path(path_type=Path))
@click.option("--tenant", help="The tenant of cases that name none.")
@bridge_options
def command(
    db_file: Path, tenant: str | None, url: str | None, once: bool, name: str | None
) -> None:
    """Mirror the pending cases of a director-ai review.db, and write decisions back."""
    with one_line_errors():
        run_bridge(DirectorAIBridge(db_file, url=url, tenant_id=tenant, name=name), once=once)
