"""The director-ai bridge: cases up to the server, and decisions back into the file."""

import logging
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from reviewqueue_client.batching import BATCH_ITEMS, chunks
from reviewqueue_client.bridging import APPLIED, Bridge, failed
from reviewqueue_client.director_ai.file import ReviewFile
from reviewqueue_client.errors import BridgeError
from reviewqueue_client.protocol import Json, given
from reviewqueue_client.sidecar import Sidecar, exclusive

if TYPE_CHECKING:
    from director_ai.core.runtime.human_review import HumanReviewCase, HumanReviewQueue

logger = logging.getLogger("reviewqueue_client")

# director-ai lets a decision's metadata overwrite these in the retry payload.
_ROUTING = {"case_id", "tenant_id", "request_id", "evidence_refs", "reason"}
_SECOND_CHANCE = 60.0  # seconds until a case that the server refused is offered again
_CHUNK = 100  # deliveries applied between two reports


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

    def open(self, stack: ExitStack) -> None:
        self._file = ReviewFile(self.path, stack)
        # Versions of two connections cannot be compared.
        self._seen_version: int | None = None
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
        if (version := self._file.version()) != self._seen_version:
            self._notice_a_restore()
            pending = {
                case_id: tenant_id or self._default_tenant
                for case_id, tenant_id in self._file.cases("pending").items()
            }
            # A restore can make any case pending again, and it is then news again.
            self._mirrored &= pending.keys()
            self._approved -= pending.keys()
            self._mirror(pending)
            self._reflect([case for case in self._watched if case not in pending])
            self._seen_version = version
        ours = [row for row in self.deliveries(wait=wait) if row["source"] == self._sidecar.source]
        for chunk in chunks(ours, _CHUNK):
            self._notice_a_restore()
            self._deliver(chunk)

    def _notice_a_restore(self) -> None:
        source = self._sidecar.source
        self.witnesses.recall([source])
        found = self._file.decided(self.witnesses.ids(source))
        self.witnesses.hear(source, found, self._file.decided)

    def _mirror(self, pending: dict[str, str | None]) -> None:
        new = [case for case in pending if case not in self._mirrored and case not in self._refused]
        for chunk in chunks(new, BATCH_ITEMS):
            with self._file.queue() as queue:
                cases = self._read(queue, chunk)
            # Noted first: after a kill, a case that has left the pending list must be looked up.
            unknown = {case: pending[case] for case in cases if case not in self._watched}
            self._sidecar.write(unknown)
            self._watched |= unknown
            refusals = self.follow_up("case", self._offer(cases), pending)
            for case_id, why in refusals.items():
                self._refuse(case_id, why)
            self._mirrored |= cases.keys() - refusals.keys()
            # A refused id may be another case's, about which this file has nothing to say.
            self._forget(self._refused & unknown.keys())

    def _reflect(self, left: list[str]) -> None:
        """Report what became of cases that are no longer pending in the file."""
        quiet = self._approved & self._file.cases("approved").keys()
        histories = self._file.histories([case_id for case_id in left if case_id not in quiet])
        reports = [
            given({"kind": "case", "id": case_id, "tenant_id": self._watched[case_id], **step})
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

    def _deliver(self, deliveries: Sequence[Json]) -> None:
        approvals = [each["id"] for each in deliveries if each["decision"]["action"] == "approve"]
        with self._file.queue() as queue:
            # The server takes a known id again only with the content that it showed.
            cases = self._read(queue, approvals)
            reviewed = {
                case_id: cases[case_id].candidate_text
                for case_id, result in self._offer(cases).items()
                if result["outcome"] == "exists"
            }
            reports = [_apply(queue, each["id"], each["decision"], reviewed) for each in deliveries]
        self._mirrored -= {
            each["id"] for each, sent in zip(deliveries, reports, strict=True) if sent == APPLIED
        }
        self.report(deliveries, reports)

    def _offer(self, cases: Mapping[str, "HumanReviewCase"]) -> dict[str, Json]:
        results = self.post("/cases/batch", map(self._as_item, cases.values()))
        return dict(zip(cases, results, strict=True))

    def _as_item(self, case: "HumanReviewCase") -> Json:
        item = case.to_dict(include_candidate=True)
        for name in ("status", "release_id", "created_at", "updated_at"):
            del item[name]
        item["tenant_id"] = case.tenant_id or self._default_tenant
        return given(item | {"bridge": self.name, "source": self._sidecar.source})

    def _read(self, queue: "HumanReviewQueue", ids: Iterable[str]) -> dict[str, "HumanReviewCase"]:
        cases = {}
        for case_id in ids:
            try:
                with suppress(KeyError):
                    cases[case_id] = queue.get_case(case_id)
            except ValueError:
                self._refuse(case_id, "director-ai cannot read it")
        return cases

    def _refuse(self, case_id: str, why: str) -> None:
        logger.warning("Case %r is not mirrored: %r", case_id, why)
        self._refused.add(case_id)
        self._second_chance = min(self._second_chance, time.monotonic() + _SECOND_CHANCE)

    def _forget(self, case_ids: set[str]) -> None:
        self._sidecar.write(forget=case_ids)
        for case_id in case_ids:
            del self._watched[case_id]
        self._approved -= case_ids


def _apply(
    queue: "HumanReviewQueue", case_id: str, decision: Json, reviewed: Mapping[str, str]
) -> Json:
    """Write a decision unless it is there already. `reviewed` has the texts that were approved."""
    action, reviewer_id = decision["action"], decision["reviewer_id"]
    metadata = decision["metadata"] or {}
    if action == "request_retry":
        metadata = {name: value for name, value in metadata.items() if name not in _ROUTING}
    try:
        case = queue.get_case(case_id)
        changed = case.candidate_text != reviewed.get(case_id)
        if action == "approve" and case.status == "pending" and changed:
            return failed("text_changed")
        queue.decide(
            case_id,
            reviewer_id=reviewer_id,
            action=action,
            reason=decision["reason"] or "",
            metadata=metadata,
        )
    except KeyError:
        return failed("missing")
    except ValueError:
        return failed("refused")
    except PermissionError:
        # Either this decision, written just before a kill, or somebody else's.
        made = {(row.action, row.reviewer_id) for row in queue.decisions(case_id)}
        return APPLIED if (action, reviewer_id) in made else failed("settled_elsewhere")
    return APPLIED
