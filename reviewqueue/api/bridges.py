"""For bridges in any language: what to apply to an engine, and what came of it."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from django.db.models import Prefetch
from django.http import HttpResponse
from ninja import Router, Status
from pydantic import BaseModel, Field, model_validator

from reviewqueue import models
from reviewqueue.api import batches, waiting
from reviewqueue.api.callers import Request
from reviewqueue.api.parameters import Limit, TenantId, Wait, answers
from reviewqueue.api.schemas import Results
from reviewqueue.domain import deliveries, ledger, lines, mirroring, paging
from reviewqueue.domain.intake import Receipt
from reviewqueue.domain.refusals import NotFound
from reviewqueue.domain.shapes import FromTheEngine, Id, OptionalId, Shape
from reviewqueue.models import (
    Action,
    Adjudication,
    Delivery,
    DeliveryFailure,
    Item,
    Kind,
    Scope,
    Tenant,
    Verdict,
)

router = Router(tags=["bridges"])

Change = Callable[[], Receipt]
DECIDING = {Action.APPROVE, Action.REJECT, Action.REQUEST_RETRY}


class VerdictOut(BaseModel):
    """Ready for mempill's submit_adjudication."""

    handle_id: str
    verdict: Verdict
    evidence_provenance: dict[str, str]


class Winner(BaseModel):
    handle_id: str | None = Field(description="Null where the incumbent won.")
    claim_ref: str | None


class CaseDecisionOut(BaseModel):
    action: Action
    reviewer_id: str
    reason: str
    metadata: dict[str, str]

    @classmethod
    def of(cls, item: Item) -> Self:
        """An engine's file has no expired or withdrawn state, so those arrive as rejections."""
        entry = next((each for each in item.ledger.all() if each.action in DECIDING), None)
        if entry is None:
            return cls(action=Action.REJECT, reviewer_id="system", reason=item.status, metadata={})
        reason, metadata = ledger.reason_of(entry)
        action = Action(entry.action)
        return cls(action=action, reviewer_id=entry.actor, reason=reason, metadata=metadata)


class DeliveryOut(BaseModel):
    delivery_id: int
    tenant_id: str
    kind: Kind
    id: str
    source: str
    status: models.Status
    verdicts: list[VerdictOut] = Field(default=[], description="In the order to apply them.")
    winner: Winner | None = None
    decision: CaseDecisionOut | None = None

    @classmethod
    def of(cls, item: Item) -> Self:
        out = cls(
            delivery_id=item.pk,
            tenant_id=item.tenant.public_id,
            kind=Kind(item.kind),
            id=item.public_id,
            source=item.source,
            status=models.Status(item.status),
        )
        if item.is_case:
            out.decision = CaseDecisionOut.of(item)
            return out
        rows = lines.open_rows(item)
        out.verdicts = [
            VerdictOut(
                handle_id=row.handle_id,
                verdict=Verdict(row.verdict),
                evidence_provenance=deliveries.PROVENANCE,
            )
            for row in lines.in_safe_order(rows)
        ]
        if winner := lines.winning_row(rows):
            out.winner = Winner(handle_id=winner.handle_id, claim_ref=winner.challenger_ref or None)
        elif item.status == models.Status.DENIED:
            ref = item.line.standing_ref or rows[0].incumbent_ref
            out.winner = Winner(handle_id=None, claim_ref=ref or None)
        return out


class DeliveryPage(BaseModel):
    items: list[DeliveryOut]
    next_cursor: str | None


class DeliveryReport(Shape):
    delivery_id: int
    state: Literal["applied", "failed"]
    cause: DeliveryFailure | None = Field(None, strict=False)
    belief: Annotated[dict[str, Any] | None, FromTheEngine] = None

    @model_validator(mode="after")
    def _failure_has_a_cause(self) -> Self:
        if self.state == "failed" and not self.cause:
            raise ValueError("cause: is required for a failure")
        return self


class DeliveryReports(batches.Batch[DeliveryReport]):
    pass


class Heartbeat(Shape):
    name: Id
    engine: OptionalId = ""
    tenant_id: OptionalId = ""


class EngineOutcome(Shape):
    kind: Literal["case", "adjudication"]
    id: Id = Field(description="The case's id, or the row's handle.")
    tenant_id: OptionalId = ""
    outcome: Literal[
        "approved",
        "rejected",
        "retry_requested",
        "released",
        "affirmed",
        "denied",
        "abstained",
        "displaced",
        "expired",
        "missing",
        "pending",
    ] = Field(description="With pending, a decision that the engine has lost is owed again.")
    reviewer_id: OptionalId = ""
    release_id: OptionalId = ""


class EngineOutcomes(batches.Batch[EngineOutcome]):
    pass


@router.get("/deliveries", response=answers(DeliveryPage))
def list_deliveries(
    request: Request,
    response: HttpResponse,
    bridge: str = "",
    wait: Wait = 0,
    cursor: str = "",
    limit: Limit = 100,
    tenant_id: TenantId = None,
) -> DeliveryPage:
    """The decisions that this producer has yet to apply, in order. Each stays until reported."""
    caller = request.auth
    caller.require(Scope.SUBMIT)
    tenants = caller.tenants(tenant_id)
    rows = Adjudication.objects.defer("incumbent_value", "challenger_value", "payload")
    items = (
        deliveries.waiting(tenants, caller.producer, bridge)
        .select_related("line", "tenant")
        .defer("line__history", "line__belief", "line__standing")
        .prefetch_related(Prefetch("adjudications", rows), "ledger__note")
        .order_by("id")
    )
    page = waiting.poll(
        lambda: paging.page(items.all(), cursor, limit),
        lambda fetched: fetched.rows,
        watch=waiting.ledger_heads,
        keys=[tenant.pk for tenant in tenants],
        seconds=wait,
        response=response,
    )
    return DeliveryPage(items=list(map(DeliveryOut.of, page.rows)), next_cursor=page.next_cursor)


@router.post("/deliveries", response=answers(Results))
def report_deliveries(
    request: Request, reports: DeliveryReports, tenant_id: TenantId = None
) -> Results:
    caller = request.auth
    caller.require(Scope.SUBMIT)
    own = caller.items(tenant_id).filter(producer=caller.producer).select_related("tenant")

    def prepare(raw: Any) -> tuple[Tenant, Change]:
        report = DeliveryReport.parse(raw)
        if (item := own.filter(pk=report.delivery_id).first()) is None:
            raise NotFound
        what = (Delivery(report.state), report.cause or "", report.belief)
        return item.tenant, lambda: Receipt(item.public_id, item, deliveries.report(item, *what))

    return batches.by_tenant(reports.items, prepare, batches.in_one_transaction)


@router.post("/bridges", response=answers(None, 204))
def send_heartbeat(request: Request, beat: Heartbeat, tenant_id: TenantId = None) -> Any:
    """Say that a bridge is alive. The dashboard calls one quiet after two minutes."""
    caller = request.auth
    caller.require(Scope.SUBMIT)
    tenant = caller.tenant(beat.tenant_id or tenant_id)
    mirroring.heard_from(tenant, caller.producer, beat.name, beat.engine)
    return Status(204, None)


@router.post("/bridges/outcomes", response=answers(Results))
def report_outcomes(
    request: Request, outcomes: EngineOutcomes, tenant_id: TenantId = None
) -> Results:
    """Report what was settled, or undone, in the engine without us. This can never unlock text."""
    caller = request.auth
    caller.require(Scope.SUBMIT)

    def prepare(raw: Any) -> tuple[Tenant, Change]:
        it = EngineOutcome.parse(raw)
        where, by = it.tenant_id or tenant_id, caller.actor(it.reviewer_id)
        row = caller.row(it.id, where, own=True) if it.kind == "adjudication" else None
        item = row.item if row else caller.case(it.id, where, own=True)

        def change() -> Receipt:
            if it.outcome == "pending":
                news = deliveries.still_pending(item, row, by=by)
            elif row:
                news = mirroring.row_settled_elsewhere(row, it.outcome, by=by)
            else:
                news = mirroring.case_settled_elsewhere(
                    item, it.outcome, by=by, release_id=it.release_id
                )
            item.refresh_from_db(fields=["status"])
            return Receipt(it.id, item, news)

        return item.tenant, change

    return batches.by_tenant(outcomes.items, prepare, batches.in_one_transaction)
