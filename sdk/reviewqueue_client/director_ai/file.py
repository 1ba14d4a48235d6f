"""A director-ai `review.db`. What its class can only do slowly is read with SQL, never written."""

import importlib.util
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reviewqueue_client.errors import BridgeError, Unavailable
from reviewqueue_client.protocol import Json

if TYPE_CHECKING:
    from director_ai.core.runtime.human_review import HumanReviewQueue

_OUTCOMES = {
    "approve": "approved",
    "reject": "rejected",
    "request_retry": "retry_requested",
    "release": "released",
}


class ReviewFile:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path = path
        # director-ai would create a missing file, and add its tables to a foreign one.
        self._identity = self._identify()
        with self._errors():
            address = f"{path.resolve().as_uri()}?mode=rw"
            self._db = sqlite3.connect(address, uri=True, check_same_thread=False)
        stack.callback(self._db.close)
        if not self._select("PRAGMA table_info(human_review_cases)"):
            raise BridgeError(f"{path} is not a director-ai review queue")
        if importlib.util.find_spec("director_ai") is None:
            raise BridgeError("this bridge needs reviewqueue-client[director-ai]")

    def version(self) -> int:
        """Moves with every commit of another connection, unlike any time in the file."""
        if self._identify() != self._identity:
            raise BridgeError(f"{self._path} was replaced: start the bridge again")
        version: int = self._select("PRAGMA data_version")[0][0]
        return version

    def cases(self, status: str) -> dict[str, str]:
        """Map cases to their tenants, oldest first. `list_cases` would load every text."""
        query = "SELECT case_id, tenant_id FROM human_review_cases WHERE status = ?"
        return dict(self._select(f"{query} ORDER BY created_at", status))

    def decided(self, case_ids: list[str]) -> dict[str, bool]:
        """Say of each case that the file has whether it is decided."""
        rows = self._select(
            "SELECT case_id, status FROM human_review_cases"
            " WHERE case_id IN (SELECT value FROM json_each(?))",
            json.dumps(case_ids),
        )
        return {case_id: status != "pending" for case_id, status in rows}

    def histories(self, case_ids: list[str]) -> dict[str, list[Json]]:
        """Read outcomes in one scan: the table has no index, so `decisions` scans it each time."""
        if not case_ids:
            return {}
        rows = self._select(
            "SELECT case_id, action, reviewer_id, json_extract(metadata, '$.release_id')"
            " FROM human_review_decisions WHERE case_id IN (SELECT value FROM json_each(?))"
            " ORDER BY rowid",
            json.dumps(case_ids),
        )
        found = defaultdict(list)
        for case_id, action, reviewer_id, release_id in rows:
            step = {"outcome": _OUTCOMES[action], "reviewer_id": reviewer_id}
            found[case_id].append(
                step | {"release_id": release_id} if action == "release" else step
            )
        return {case_id: found[case_id] or [{"outcome": "missing"}] for case_id in case_ids}

    @contextmanager
    def queue(self) -> Iterator["HumanReviewQueue"]:
        # Imported late, because that is most of what a pass with nothing to do would cost.
        from director_ai.core.runtime.human_review import HumanReviewQueue

        # Opened afresh, because a failed write leaves director-ai inside its transaction.
        with self._errors(), closing(HumanReviewQueue(self._path)) as queue:
            yield queue

    def _select(self, query: str, *values: str) -> list[Any]:
        with self._errors():
            return self._db.execute(query, values).fetchall()

    def _identify(self) -> int:
        if not self._path.is_file():
            raise BridgeError(f"there is no file {self._path}")
        return self._path.stat().st_ino

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise Unavailable(f"{self._path} is locked by another program") from None
            raise BridgeError(f"cannot use {self._path}: {error}") from None
