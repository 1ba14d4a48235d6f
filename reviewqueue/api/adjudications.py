from typing import Any, Literal

from django.http import HttpResponse
from ninja import Router, Status
from pydantic import Field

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
from reviewqueue.api.schemas import AdjudicationOut, AdjudicationPage, Results
from reviewqueue.domain import deciding, listing, paging
from reviewqueue.domain.audit import reads
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.intake import AdjudicationSubmission, submit_adjudications
from reviewqueue.domain.refusals import Erased
from reviewqueue.domain.shapes import Id, Reason, Shape
from reviewqueue.models import Action, Scope

router = Router(tags=["adjudications"])


class AdjudicationBatch(batches.Batch[AdjudicationSubmission]):
    pass


class AdjudicationDecision(Shape):
    reviewer_id: Id
    version: int = Field(description="Refused if a challenger has joined the line since.")
    action: Literal["challenger", "incumbent", "abstain"]
    reason: Reason = ""


@router.post("/adjudications", response=answers(AdjudicationOut, 200, 201))
def submit_adjudication(
    request: Request, row: AdjudicationSubmission, tenant_id: TenantId = None
) -> Any:
    """Queue a conflict. It joins its subject line's pending item, if there is one."""
    caller = request.auth
    caller.require(Scope.SUBMIT)
    tenant_id = row.tenant_id or tenant_id
    receipt = batches.only(submit_adjudications(caller.tenant(tenant_id), caller.producer, [row]))
    stored = caller.row(receipt.id, tenant_id)
    return Status(201 if receipt.created else 200, AdjudicationOut.of(stored))


@router.get("/adjudications", response=answers(AdjudicationPage))
def list_adjudications(
    request: Request,
    status: models.Status | None = None,
    line_id: str = "",
    include_values: Private = False,
    cursor: str = "",
    limit: Limit = 100,
    tenant_id: TenantId = None,
) -> AdjudicationPage:
    """Rows, newest first."""
    caller = request.auth
    rows, among = listing.rows(caller.tenant_pks(tenant_id), caller.sole_producer, status, line_id)
    rows = rows.select_related("item__tenant")
    if include_values:
        caller.require(Scope.READ)
        rows = rows.prefetch_related("item__line", "item__adjudications")
        page = paging.page(rows, cursor, min(limit, PAGE_WITH_TEXT), among)
        reads.record_read(caller.token, [row.item for row in page.rows])
    else:
        values = ("incumbent_value", "challenger_value", "payload")
        page = paging.page(rows.defer(*values), cursor, limit, among)
    items = [AdjudicationOut.of(row, with_values=include_values) for row in page.rows]
    return AdjudicationPage(items=items, next_cursor=page.next_cursor)


@router.post("/adjudications/batch", response=answers(Results))
def submit_adjudication_batch(
    request: Request, batch: AdjudicationBatch, tenant_id: TenantId = None
) -> Results:
    request.auth.require(Scope.SUBMIT)
    return batches.submit(
        request.auth, batch.items, tenant_id, AdjudicationSubmission, submit_adjudications
    )


@router.post("/adjudications/{text:handle_id}/decisions", response=answers(AdjudicationOut))
def decide_adjudication(
    request: Request,
    response: HttpResponse,
    handle_id: str,
    decision: AdjudicationDecision,
    key: IdempotencyKey = "",
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> AdjudicationOut:
    """Settle this row's whole subject line. With `challenger`, this row's is the one that wins."""
    caller = request.auth
    caller.require(Scope.DECIDE)
    row = caller.row(other_id or handle_id, tenant_id)
    choice = Choice(Action(decision.action), decision.version, row.pk, reason=decision.reason)
    outcome = deciding.decide(row.item, choice, by=caller.actor(decision.reviewer_id), key=key)
    mark_replay(response, outcome.replayed)
    return AdjudicationOut.of(caller.row(row.handle_id, row.item.tenant.public_id))


@router.get("/adjudications/{text:handle_id}", response=answers(AdjudicationOut))
def get_adjudication(
    request: Request,
    response: HttpResponse,
    handle_id: str,
    wait: Wait = 0,
    include_values: Private = False,
    other_id: OtherId = "",
    tenant_id: TenantId = None,
) -> AdjudicationOut:
    """With `wait`, answers as soon as the row's line is no longer pending."""
    caller = request.auth
    if include_values:
        caller.require(Scope.READ)
    row = caller.row(other_id or handle_id, tenant_id)
    if wait and row.item.is_pending:
        row = waiting.poll(
            lambda: caller.row(other_id or handle_id, row.item.tenant.public_id),
            lambda fetched: not fetched.item.is_pending,
            watch=waiting.settled,
            keys=[row.item_id],
            seconds=wait,
            response=response,
        )
    if include_values:
        if row.item.erased_at:
            raise Erased
        reads.record_read(caller.token, [row.item])
    return AdjudicationOut.of(row, with_values=include_values)
