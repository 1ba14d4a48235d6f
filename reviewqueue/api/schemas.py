"""The API's answers. A field that holds private text is filled only when asked for."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

from django.conf import settings
from pydantic import BaseModel, Field

from reviewqueue.domain import ledger, lines
from reviewqueue.domain.intake.submissions import PriorityName
from reviewqueue.domain.shapes import dig
from reviewqueue.models import (
    Action,
    ActorType,
    Adjudication,
    Delivery,
    DeliveryFailure,
    Item,
    Kind,
    LedgerEntry,
    Priority,
    Status,
    Verdict,
)


class Error(BaseModel):
    code: str
    detail: str
    status: Status | None = Field(None, description="With wrong_state: the item's status.")


class ItemOut(BaseModel):
    tenant_id: str
    status: Status
    version: int
    priority: PriorityName
    erased: bool
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    url: str = Field(description="Its page.")

    @staticmethod
    def common(item: Item) -> dict[str, Any]:
        return {
            "tenant_id": item.tenant.public_id,
            "status": item.status,
            "version": item.version,
            "priority": Priority(item.priority).slug,
            "erased": item.erased_at is not None,
            "created_at": item.created_at,
            "updated_at": item.updated_at,
            "expires_at": item.expires_at,
            "url": settings.PUBLIC_URL + item.get_absolute_url(),
        }


class CaseOut(ItemOut):
    case_id: str
    source_kind: str
    request_id: str
    reason: str
    evidence_refs: list[str]
    release_id: str
    retry_of: str | None
    edited: bool
    mirrored: bool
    metadata: dict[str, str] | None = Field(None, description="Null where it is withheld.")
    safety_event: dict[str, Any] | None = None
    candidate_text: str | None = None
    edited_text: str | None = None
    context: dict[str, Any] | None = None

    @classmethod
    def of(cls, item: Item, *, own: bool, with_text: bool = False) -> Self:
        case = item.case
        out = cls(
            **cls.common(item),
            case_id=item.public_id,
            source_kind=item.source_kind,
            request_id=item.request_id,
            reason=item.reason,
            evidence_refs=item.evidence_refs,
            release_id=item.release_id,
            retry_of=item.retry_of or None,
            edited=bool(case.edited_text),
            mirrored=item.mirrored,
            metadata=case.metadata if own or with_text else None,
            safety_event=(case.safety_event or None) if own or with_text else None,
        )
        if with_text and not item.erased_at:
            out.candidate_text, out.edited_text = case.candidate_text, case.edited_text or None
            out.context = case.context
        return out


class CasePage(BaseModel):
    items: list[CaseOut]
    next_cursor: str | None


class AdjudicationOut(ItemOut):
    handle_id: str
    line_id: str = Field(description="Shared by the rows that are decided together.")
    verdict: Verdict | None
    delivery: Delivery | None
    delivery_cause: DeliveryFailure | None
    agent_id: str | None = None
    subject: str | None = None
    predicate: str | None = None
    incumbent_value: Any = Field(None, description="The side to beat.")
    standing: dict[str, Any] | None = Field(None, description="Its claim, if not the row's own.")
    can_supersede: bool | None = None
    challenger_value: Any = None
    request_payload: dict[str, Any] | None = None

    @classmethod
    def of(cls, row: Adjudication, *, with_values: bool = False) -> Self:
        item = row.item
        status = Status.SETTLED_ELSEWHERE if row.settled_elsewhere else item.status
        out = cls.model_validate(
            cls.common(item)
            | {
                "status": status,
                "handle_id": row.handle_id,
                "line_id": item.public_id,
                "verdict": row.verdict or None,
                "delivery": item.delivery or None,
                "delivery_cause": item.delivery_cause or None,
            }
        )
        if with_values and not item.erased_at:
            line = item.line
            out.agent_id, out.subject, out.predicate = line.agent_id, line.subject, line.predicate
            rows: Sequence[Adjudication] = lines.open_rows(item) or [row]
            rival = lines.other_incumbents(line, rows).get(row.pk) or lines.side_to_beat(line, rows)
            out.incumbent_value = dig(rival, "fact", "value")
            out.standing, out.can_supersede = line.standing or None, line.can_supersede
            out.challenger_value, out.request_payload = row.challenger_value, row.payload or None
        return out


class AdjudicationPage(BaseModel):
    items: list[AdjudicationOut]
    next_cursor: str | None


class DecisionOut(BaseModel):
    decision_id: str
    tenant_id: str
    kind: Kind
    id: str = Field(description="The case's id, or the line's.")
    sequence: int
    action: Action
    actor_type: ActorType
    reviewer_id: str
    reason: str
    metadata: dict[str, str] | None = Field(description="Null where typed text is withheld.")
    release_id: str
    decided_at: datetime

    @classmethod
    def of(cls, entry: LedgerEntry, *, with_notes: bool) -> Self:
        reason, metadata = ledger.reason_of(entry) if with_notes else (entry.reason, None)
        return cls(
            decision_id=entry.detail.get("decision_id") or f"hdec_{entry.hash[:32]}",
            tenant_id=entry.tenant.public_id,
            kind=Kind(entry.kind),
            id=entry.public_id,
            sequence=entry.sequence,
            action=Action(entry.action),
            actor_type=ActorType(entry.actor_type),
            reviewer_id=entry.actor,
            reason=reason,
            metadata=metadata,
            release_id=entry.release_id,
            decided_at=entry.at,
        )


class DecisionList(BaseModel):
    items: list[DecisionOut]


class Result(BaseModel):
    outcome: Literal["created", "exists", "refused"]
    id: str | None = None
    status: Status | None = None
    error: Error | None = None


class Results(BaseModel):
    """One for each item of the batch, in order."""

    results: list[Result]
