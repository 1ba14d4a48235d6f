"""The queue's methods as operations (see `protocol`): checks, calls, and director-ai's errors."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack
from uuid import uuid4

from reviewqueue_client.errors import NotFound, Unavailable
from reviewqueue_client.protocol import (
    LONGEST_POLL,
    Endpoint,
    Json,
    Operation,
    Reply,
    given,
    locate,
)
from reviewqueue_client.records import (
    STATUSES,
    CaseFields,
    Extras,
    HumanReviewCase,
    HumanReviewDecision,
    Proposal,
    ProposalFields,
    Serialisable,
)

_SHORTEST_POLL = 0.05
_OUTAGE_PAUSE = 1.0
_LONGEST_ID = 200


class Deadline:
    """A time-out that several steps share. None is never."""

    def __init__(self, timeout: float | None) -> None:
        if timeout is not None and not timeout >= 0:
            raise ValueError("timeout must be None or a number of seconds, zero or more")
        self._at = math.inf if timeout is None else time.monotonic() + timeout

    @property
    def remaining(self) -> float:
        return max(self._at - time.monotonic(), 0.0)


class Cases:
    """`fetch_text(case_id, tenant_id=)` is how a case gets its text when somebody reads it."""

    def __init__(
        self, endpoint: Endpoint, tenant_id: str, fetch_text: Callable[..., str] | None
    ) -> None:
        self.closed = False
        self._endpoint = endpoint
        self._tenant_id = tenant_id
        self._fetch_text = fetch_text

    def enqueue_case(
        self,
        *,
        candidate_text: str,
        evidence_refs: Sequence[str],
        tenant_id: str = "",
        request_id: str = "",
        source_kind: str = "halt",
        reason: str = "",
        safety_event: Serialisable | Mapping[str, Any] | None = None,
        metadata: Mapping[str, object] | None = None,
        case_id: str | None = None,
        **extras: Unpack[Extras],
    ) -> Operation[HumanReviewCase]:
        """Hold a text for review. The same `case_id` with the same content changes nothing."""
        _expect(extras, Extras.__optional_keys__)
        _require(candidate_text=candidate_text)
        refs = [evidence_refs] if isinstance(evidence_refs, str) else map(str, evidence_refs)
        if not (kept := [ref for ref in refs if ref.strip()]):
            raise ValueError("evidence_refs are required")
        # Chosen here, so that a repeated request names the same case.
        case_id = case_id or new_case_id()
        _require(case_id=case_id, source_kind=source_kind)
        if safety_event is not None and not isinstance(safety_event, Mapping):
            safety_event = safety_event.to_dict()
        body = {
            "case_id": case_id,
            "tenant_id": _text(tenant_id) or self._tenant_id or None,
            "candidate_text": candidate_text,
            "evidence_refs": kept,
            "request_id": _text(request_id),
            "source_kind": source_kind,
            "reason": reason,
            "safety_event": dict(safety_event) if safety_event else None,
            "metadata": _strings(metadata),
            **extras,
        }
        self._require_open()
        reply = yield from self._endpoint.call("POST", "/cases", json=given(body))
        return self._case(reply.data)

    def enqueue_correction_proposal(
        self,
        proposal: Proposal,
        *,
        tenant_id: str = "",
        request_id: str = "",
        reason: str = "",
        metadata: Mapping[str, object] | None = None,
        case_id: str | None = None,
        **extras: Unpack[Extras],
    ) -> Operation[HumanReviewCase]:
        """Hold a director-ai CorrectionProposal, showing the reviewer what its guard found."""
        fields = ProposalFields(
            tenant_id=tenant_id,
            request_id=request_id,
            reason=reason,
            metadata=metadata,
            case_id=case_id,
            **extras,
        )
        return self.enqueue_case(**proposal_as_case(proposal, fields))

    def get_case(
        self, case_id: str, *, tenant_id: str | None = None, include_candidate: bool = False
    ) -> Operation[HumanReviewCase]:
        """Return a case, or raise KeyError."""
        query = {"include_candidate": include_candidate or None}
        reply = yield from self._about(case_id, tenant_id, "GET", query=query)
        return self._case(reply.data)

    def candidate_text(self, case_id: str, *, tenant_id: str | None = None) -> Operation[str]:
        """Read held text without releasing it, which needs the `read` scope."""
        case = yield from self.get_case(case_id, tenant_id=tenant_id, include_candidate=True)
        return case.candidate_text

    def list_cases(
        self,
        *,
        status: str | None = None,
        tenant_id: str | None = None,
        limit: int = 0,
        include_candidate: bool = False,
    ) -> Operation[list[HumanReviewCase]]:
        """List cases, last updated first. A `limit` of 0 is all of them."""
        if status is not None and status not in STATUSES:
            raise ValueError(f"unsupported review status {status!r}")
        self._require_open()
        query = {
            "status": status,
            "tenant_id": self._tenant(tenant_id),
            "include_candidate": include_candidate or None,
        }
        found = yield from self._endpoint.collect("/cases", query, limit=limit)
        return [self._case(data) for data in found]

    def decide(
        self,
        case_id: str,
        *,
        reviewer_id: str,
        action: str,
        reason: str = "",
        metadata: Mapping[str, object] | None = None,
        tenant_id: str | None = None,
        version: int | None = None,
        idempotency_key: str | None = None,
    ) -> Operation[HumanReviewCase]:
        """Record a reviewer's decision, which needs the `decide` scope."""
        if action not in {"approve", "reject", "request_retry"}:
            raise ValueError("action must be approve, reject, or request_retry")
        _require(reviewer_id=reviewer_id)
        body = {
            "reviewer_id": reviewer_id,
            "action": action,
            "reason": reason,
            "metadata": _strings(metadata),
            **given({"version": version}),
        }
        reply = yield from self._change(case_id, tenant_id, "/decisions", body, idempotency_key)
        return self._case(reply.data)

    def release(
        self,
        case_id: str,
        *,
        reviewer_id: str,
        release_id: str,
        tenant_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Operation[str]:
        """Return an approved case's text, once. Only the same `idempotency_key` gets it again."""
        _require(reviewer_id=reviewer_id, release_id=release_id)
        body = {"reviewer_id": reviewer_id, "release_id": release_id}
        reply = yield from self._change(case_id, tenant_id, "/release", body, idempotency_key)
        text: str = reply.data["text"]
        return text

    def withdraw(self, case_id: str, *, tenant_id: str | None = None) -> Operation[HumanReviewCase]:
        """Take back a pending or approved case, so that it can never be released."""
        reply = yield from self._change(case_id, tenant_id, "/withdraw", None, None)
        return self._case(reply.data)

    def retry_payload(self, case_id: str, *, tenant_id: str | None = None) -> Operation[Json]:
        """Return what a reviewer who asked for a retry wants changed. It never holds the text."""
        reply = yield from self._about(case_id, tenant_id, "GET", "/retry-payload")
        payload: Json = reply.data
        return payload

    def decisions(
        self, case_id: str, *, tenant_id: str | None = None, include_notes: bool = False
    ) -> Operation[list[HumanReviewDecision]]:
        """Return a case's history, oldest first. An unknown case has none."""
        query = {"include_notes": include_notes or None}
        try:
            reply = yield from self._about(case_id, tenant_id, "GET", "/decisions", query=query)
        except KeyError:
            return []
        return [HumanReviewDecision.from_api(data) for data in reply.data["items"]]

    def wait(
        self, case_id: str, *, timeout: float | None = None, tenant_id: str | None = None
    ) -> Operation[HumanReviewCase]:
        """Return the case once it is no longer pending, or still pending after `timeout`."""
        deadline = Deadline(timeout)
        while True:
            query = {"wait": round(min(deadline.remaining, LONGEST_POLL), 3)}
            patience = min(deadline.remaining, self._endpoint.patience)
            try:
                reply = yield from self._about(
                    case_id, tenant_id, "GET", query=query, patience=patience
                )
            except Unavailable:
                # A person may take days, and the server may restart meanwhile.
                if not deadline.remaining:
                    raise
                yield min(_OUTAGE_PAUSE, deadline.remaining)
                continue
            if reply.data["status"] != "pending" or not deadline.remaining:
                return self._case(reply.data)
            yield min(max(reply.retry_after, _SHORTEST_POLL), deadline.remaining)

    def _change(
        self, case_id: str, tenant_id: str | None, tail: str, body: Json | None, key: str | None
    ) -> Operation[Reply]:
        return self._about(case_id, tenant_id, "POST", tail, json=body, key=key or uuid4().hex)

    def _about(
        self,
        case_id: str,
        tenant_id: str | None,
        method: str,
        tail: str = "",
        *,
        query: Json | None = None,
        **options: Any,
    ) -> Operation[Reply]:
        self._require_open()
        if len(str(case_id)) > _LONGEST_ID:  # and one that is far longer fits in no URL
            raise KeyError(case_id)
        path, naming = locate("cases", str(case_id), tail)
        params = {**naming, "tenant_id": self._tenant(tenant_id), **(query or {})}
        try:
            return (yield from self._endpoint.call(method, path, params=params, **options))
        except NotFound:
            raise KeyError(case_id) from None

    def _tenant(self, tenant_id: str | None) -> str | None:
        # A blank stays blank, which the server refuses unless the token has one tenant.
        return tenant_id or self._tenant_id or tenant_id

    def _case(self, data: Json) -> HumanReviewCase:
        fetch = None
        if self._fetch_text is not None:
            fetch = partial(self._fetch_text, data["case_id"], tenant_id=data["tenant_id"])
        return HumanReviewCase.from_api(data, fetch)

    def _require_open(self) -> None:
        if self.closed:
            raise RuntimeError("human review queue is closed")


def new_case_id() -> str:
    return f"hrev_{uuid4().hex}"


def proposal_as_case(proposal: Proposal, fields: ProposalFields) -> CaseFields:
    _expect(fields, ProposalFields.__optional_keys__)
    guard = proposal.guard_decision.to_dict()
    own = {"proposal_id": proposal.proposal_id, "guard_decision": guard["decision"]}
    return {
        **fields,
        "candidate_text": proposal.candidate_text,
        "evidence_refs": proposal.evidence_refs,
        "source_kind": "correction",
        "safety_event": None,
        "reason": fields.get("reason") or guard["reason"],
        "metadata": own | _strings(fields.get("metadata")),
        # Last, so that nothing the caller passes can hide a halt from the reviewer.
        "context": {**(fields.get("context") or {}), "guard": guard},
    }


def _expect(keywords: Mapping[str, object], known: frozenset[str]) -> None:
    if unknown := keywords.keys() - known:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def _require(**values: str) -> None:
    for name, value in values.items():
        if not value.strip():
            raise ValueError(f"{name} is required")


def _text(value: object) -> object:
    """Turn a numeric id into text, as director-ai's table does."""
    return str(value) if isinstance(value, int) else value


def _strings(metadata: Mapping[str, object] | None) -> dict[str, str]:
    return {str(key): str(value) for key, value in (metadata or {}).items()}
