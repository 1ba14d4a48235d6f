from typing import Any, Literal

from django.http import HttpResponse
from ninja import Router, Status
from pydantic import BaseModel, Field

from reviewqueue import models
from reviewqueue.api import batches, waiting
from reviewqueue.api.callers import Request
from reviewqueue.api.parameters import (
    PAGE_WITH_TEXT,
    IdempotencyKey,
    Limit,
    OtherId,
    Private,
    TenantId,
    Wait,
    answers,
    mark_replay,
)
from reviewqueue.api.schemas import CaseOut, CasePage, DecisionList, DecisionOut, Results
from reviewqueue.domain import deciding, listing, paging, releasing
from reviewqueue.domain.audit import reads
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.intake import CaseSubmission, submit_cases
from reviewqueue.domain.refusals import Erased
from reviewqueue.domain.shapes import Id, Metadata, Reason, Shape
from reviewqueue.models import Action, Decision, Item, Kind, Scope

router = Router(tags=["cases"])


class CaseBatch(batches.Batch[CaseSubmission]):
    pass


class CaseDecision(Shape):
    reviewer_id: Id
    action: Literal["approve", "reject", "request_retry"]
    reason: Reason = ""
    metadata: Metadata = Field(default_factory=dict)
    version: int | None = Field(None, description="Refuse if the case has changed since.")


class ReleaseRequest(Shape):
    reviewer_id: Id
    release_id: Id


class Released(BaseModel):
    text: str


@router.post("/cases", response=answers(CaseOut, 200, 201))
def submit_case(request: Request, case: CaseSubmission, tenant_id: TenantId = None) -> Any:
    """Hold an output for review. The same id with the same content again is 200."""
    caller = request.auth
    caller.require(Scope.SUBMIT)
    tenant = caller.tenant(case.tenant_id or tenant_id)
    receipt = batches.only(submit_cases(tenant, caller.producer, [case]))
    return Status(201 if receipt.created else 200, CaseOut.of(receipt.item, own=True))


@router.get("/cases", response=answers(CasePage))
def list_cases(
    request: Request,
    status: models.Status | None = None,
    include_candidate: Private = False,
    cursor: str = "",
    limit: Limit = 100,
    tenant_id: TenantId = None,
) -> CasePage:
    """Last updated first."""
    caller = request.auth
    cases = Item.objects.filter(caller.sees()).select_related("case", "tenant")
    cases = cases.order_by(*listing.BY_CHANGE)
    among = listing.by_change(
        tenant=caller.tenant_pks(tenant_id), kind=[Kind.CASE], status=[status] if status else None
    )
    if include_candidate:
        caller.require(Scope.READ)
        page = paging.page(cases, cursor, min(limit, PAGE_WITH_TEXT), among)
        reads.record_read(caller.token, page.rows)
    else:
        cases = cases.defer("case__candidate_text", "case__context")
        page = paging.page(cases, cursor, limit, among)
    items = [CaseOut.of(it, own=caller.owns(it), with_text=include_candidate) for it in page.rows]
    return CasePage(items=items, next_cursor=page.next_cursor)


@router.post("/cases/batch", response=answers(Results))
def submit_case_batch(request: Request, batch: CaseBatch, tenant_id: TenantId = None) -> Results:
    request.auth.require(Scope.SUBMIT)
    return batches.submit(request.auth, batch.items, tenant_id, CaseSubmission, submit_cases)


@router.post("/cases/{text:case_id}/decisions", response=answers(CaseOut))
def decide_case(
    request: Request,
    response: HttpResponse,
    case_id: str,
    decision: CaseDecision,
    key: IdempotencyKey = "",
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> CaseOut:
    """Decide for a named reviewer. The ledger records it as asserted by this token."""
    caller = request.auth
    caller.require(Scope.DECIDE)
    choice = Choice(
        Action(decision.action),
        decision.version,
        reason=decision.reason,
        metadata=decision.metadata,
    )
    item = caller.case(other_id or case_id, tenant_id)
    outcome = deciding.decide(item, choice, by=caller.actor(decision.reviewer_id), key=key)
    mark_replay(response, outcome.replayed)
    return CaseOut.of(outcome.item, own=caller.owns(item))


@router.get("/cases/{text:case_id}/decisions", response=answers(DecisionList))
def list_case_decisions(
    request: Request,
    case_id: str,
    include_notes: Private = False,
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> DecisionList:
    """Oldest first. The case's own producer gets the typed reasons without asking."""
    caller = request.auth
    item = caller.case(other_id or case_id, tenant_id)
    if include_notes and not caller.owns(item):
        caller.require(Scope.READ)
        reads.record_read(caller.token, [item])
    decisions = Decision.objects.filter(item=item).select_related("tenant", "note")
    with_notes = include_notes or caller.owns(item)
    return DecisionList(
        items=[DecisionOut.of(d, with_notes=with_notes) for d in decisions.order_by("sequence")]
    )


@router.post("/cases/{text:case_id}/release", response=answers(Released))
def release_case(
    request: Request,
    response: HttpResponse,
    case_id: str,
    release: ReleaseRequest,
    key: IdempotencyKey = "",
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> Released:
    """Collect an approved case's text, exactly as it was approved. This works once."""
    caller = request.auth
    item = caller.case(other_id or case_id, tenant_id, own=True)
    by = caller.actor(release.reviewer_id)
    released = releasing.release(item, by=by, release_id=release.release_id, key=key)
    mark_replay(response, released.replayed)
    return Released(text=released.text)


@router.get("/cases/{text:case_id}/retry-payload", response=answers(dict[str, Any]))
def get_retry_payload(
    request: Request, case_id: str, other_id: OtherId = "", tenant_id: TenantId = None
) -> dict[str, Any]:
    """What the reviewer asked for. It never holds the candidate text."""
    return releasing.retry_payload(request.auth.case(other_id or case_id, tenant_id, own=True))


@router.post("/cases/{text:case_id}/withdraw", response=answers(CaseOut))
def withdraw_case(
    request: Request,
    response: HttpResponse,
    case_id: str,
    key: IdempotencyKey = "",
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> CaseOut:
    """Take back a pending or approved case. It can then never be released."""
    item = request.auth.case(other_id or case_id, tenant_id, own=True)
    outcome = deciding.withdraw(item, by=request.auth.actor(), key=key)
    mark_replay(response, outcome.replayed)
    return CaseOut.of(outcome.item, own=True)


# Last, because an id may hold slashes and this path would match the ones above.
@router.get("/cases/{text:case_id}", response=answers(CaseOut))
def get_case(
    request: Request,
    response: HttpResponse,
    case_id: str,
    wait: Wait = 0,
    include_candidate: Private = False,
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> CaseOut:
    """With `wait`, answers as soon as the case is no longer pending."""
    caller = request.auth
    if include_candidate:
        caller.require(Scope.READ)
    item = caller.case(other_id or case_id, tenant_id)
    if wait and item.is_pending:
        item = waiting.poll(
            lambda: caller.case(other_id or case_id, item.tenant.public_id),
            lambda fetched: not fetched.is_pending,
            watch=waiting.settled,
            keys=[item.pk],
            seconds=wait,
            response=response,
        )
    if include_candidate:
        if item.erased_at:
            raise Erased
        reads.record_read(caller.token, [item])
    return CaseOut.of(item, own=caller.owns(item), with_text=include_candidate)
