"""What the queue takes and returns, in director-ai's shapes. No repr shows private text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Protocol, Required, Self, TypedDict, get_args

from reviewqueue_client.protocol import Json

Status = Literal[
    "pending",
    "approved",
    "rejected",
    "retry_requested",
    "released",
    "expired",
    "withdrawn",
    "settled_elsewhere",
]
Priority = Literal["low", "medium", "high", "critical"]

STATUSES = frozenset(get_args(Status))
PRIORITIES = get_args(Priority)


class Serialisable(Protocol):
    """director-ai's SafetyEvent, for one."""

    def to_dict(self) -> Json: ...


class Proposal(Protocol):
    """What is needed of director-ai's CorrectionProposal."""

    @property
    def proposal_id(self) -> str: ...
    @property
    def candidate_text(self) -> str: ...
    @property
    def evidence_refs(self) -> Sequence[str]: ...
    @property
    def guard_decision(self) -> Serialisable: ...


class Extras(TypedDict, total=False):
    """The fields of a case that director-ai does not have."""

    priority: Priority | None
    ttl_seconds: float | None
    retry_of: str | None
    context: Mapping[str, Any] | None


class ProposalFields(Extras, total=False):
    tenant_id: str
    request_id: str
    reason: str
    metadata: Mapping[str, object] | None
    case_id: str | None


class CaseFields(ProposalFields, total=False):
    candidate_text: Required[str]
    evidence_refs: Required[Sequence[str]]
    source_kind: str
    safety_event: Serialisable | Mapping[str, Any] | None


@dataclass(frozen=True)
class HumanReviewCase:
    """A case as it was when it was read."""

    case_id: str
    status: Status
    _: KW_ONLY
    source_kind: str
    tenant_id: str
    request_id: str
    reason: str = field(repr=False)
    evidence_refs: Sequence[str] = field(repr=False)
    safety_event: Mapping[str, Any] | None = field(repr=False)
    metadata: Mapping[str, str] = field(repr=False)
    release_id: str
    created_at: float
    updated_at: float
    expires_at: float | None
    priority: Priority
    version: int
    retry_of: str | None
    edited: bool
    erased: bool
    url: str
    fetch_text: InitVar[Callable[[], str] | None] = None

    def __post_init__(self, fetch_text: Callable[[], str] | None) -> None:
        # Not a field, so that asdict() and == never touch the connection behind it.
        vars(self)["_fetch_text"] = fetch_text

    @classmethod
    def from_api(cls, data: Json, fetch_text: Callable[[], str] | None) -> Self:
        case = cls(
            data["case_id"],
            data["status"],
            source_kind=data["source_kind"],
            tenant_id=data["tenant_id"],
            request_id=data["request_id"],
            reason=data["reason"],
            evidence_refs=tuple(data["evidence_refs"]),
            safety_event=data.get("safety_event") or None,
            metadata=data.get("metadata") or {},
            release_id=data["release_id"] or "",
            created_at=_epoch(data["created_at"]),
            updated_at=_epoch(data["updated_at"]),
            expires_at=_epoch(data["expires_at"]) if data["expires_at"] else None,
            priority=data["priority"],
            version=data["version"],
            retry_of=data["retry_of"] or None,
            edited=data["edited"],
            erased=data["erased"],
            url=data["url"],
            fetch_text=fetch_text,
        )
        if data.get("candidate_text"):
            vars(case)["candidate_text"] = data["candidate_text"]
        return case

    @cached_property
    def candidate_text(self) -> str:
        """The held text as it was submitted, fetched now. Without `read`: PermissionError."""
        fetch: Callable[[], str] | None = vars(self)["_fetch_text"]
        if fetch is None:
            raise RuntimeError(
                "this case cannot fetch its text: ask the queue for candidate_text(case_id)"
            )
        return fetch()

    def to_dict(self, *, include_candidate: bool = False) -> Json:
        names = ["case_id", "status", "source_kind", "tenant_id", "request_id", "reason"]
        return {
            **{name: getattr(self, name) for name in names},
            "evidence_refs": list(self.evidence_refs),
            "safety_event": None if self.safety_event is None else dict(self.safety_event),
            "metadata": dict(self.metadata),
            **{name: getattr(self, name) for name in ["release_id", "created_at", "updated_at"]},
            **({"candidate_text": self.candidate_text} if include_candidate else {}),
        }

    def __getstate__(self) -> Json:
        return {**vars(self), "_fetch_text": None}


@dataclass(frozen=True)
class HumanReviewDecision:
    """One row of a case's history."""

    decision_id: str
    case_id: str
    reviewer_id: str
    action: str
    reason: str = field(repr=False)
    metadata: Mapping[str, str] = field(repr=False)
    timestamp: float

    @classmethod
    def from_api(cls, data: Json) -> Self:
        reason, metadata = data["reason"] or "", data["metadata"] or {}
        if data["action"] == "release":
            reason, metadata = "released approved candidate", {"release_id": data["release_id"]}
        return cls(
            str(data["decision_id"]),
            data["id"],
            data["reviewer_id"],
            data["action"],
            reason,
            metadata,
            _epoch(data["decided_at"]),
        )

    def to_dict(self) -> Json:
        return {**vars(self), "metadata": dict(self.metadata)}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a review ended. It is true only if there is `text` to send."""

    case_id: str
    tenant_id: str
    status: Status
    text: str | None = field(repr=False)
    """What was approved, with the reviewer's edit if any. None unless it was released."""
    edited: bool
    reviewer_id: str
    reason: str = field(repr=False)
    retry_payload: Json | None = field(repr=False)
    replayed: bool
    """The case had reached this end before this call, whose text may have been sent already."""

    def __bool__(self) -> bool:
        return self.text is not None


def _epoch(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
