"""A tenant as a whole: its backlog and its change feed."""

from typing import Annotated

from django.db.models import Count, Q
from django.http import HttpResponse
from ninja import Router
from ninja.params.functions import Query
from pydantic import BaseModel, Field

from reviewqueue.api import waiting
from reviewqueue.api.callers import Request
from reviewqueue.api.parameters import Limit, TenantId, Wait, answers
from reviewqueue.api.schemas import DecisionList, DecisionOut
from reviewqueue.domain import ledger, listing
from reviewqueue.models import Kind, Scope, ranges

router = Router(tags=["tenants"])


class TenantOut(BaseModel):
    tenant_id: str
    name: str
    pending_cases: int
    pending_adjudications: int = Field(description="Subject lines, however many rows each has.")


class TenantList(BaseModel):
    items: list[TenantOut]


class Feed(DecisionList):
    next_cursor: str = Field(description="The next call's `after`.")


@router.get("/tenants", response=answers(TenantList))
def list_tenants(
    request: Request,
    agent_id: Annotated[str, Query(description="Count only this agent's adjudications.")] = "",
    tenant_id: TenantId = None,
) -> TenantList:
    caller = request.auth
    pending = caller.items(tenant_id).pending().filter(kind__in=Kind.values)  # to use the index
    if agent_id:
        # An agent's id is private, so it can be matched only by those who may know it.
        own = Q() if caller.token.has(Scope.READ) else Q(producer=caller.producer)
        pending = pending.filter(Q(kind=Kind.CASE) | Q(own, line__agent_id=agent_id))
    grouped = pending.values_list("tenant", "kind").annotate(Count("pk"))
    counts = {(tenant, kind): count for tenant, kind, count in grouped}
    items = [
        TenantOut(
            tenant_id=tenant.public_id,
            name=tenant.name,
            pending_cases=counts.get((tenant.pk, Kind.CASE), 0),
            pending_adjudications=counts.get((tenant.pk, Kind.ADJUDICATION), 0),
        )
        for tenant in caller.tenants(tenant_id)
    ]
    return TenantList(items=items)


@router.get("/decisions", response=answers(Feed))
def list_decisions(
    request: Request,
    response: HttpResponse,
    after: Annotated[int, Query(ge=0)] = 0,
    wait: Wait = 0,
    limit: Limit = 100,
    tenant_id: TenantId = None,
) -> Feed:
    """One tenant's decisions, in the order that they were committed."""
    caller = request.auth
    tenant = caller.tenant(tenant_id)

    def fetch() -> Feed:
        head, _ = ledger.head(tenant)
        unread, among = listing.decisions(tenant, caller.sole_producer, after, head)
        found = list(ranges.first(unread.select_related("tenant", "item", "note"), among, limit))
        items = [DecisionOut.of(d, with_notes=bool(d.item and caller.owns(d.item))) for d in found]
        read_to = found[-1].sequence if len(found) == limit else max(head, after)
        return Feed(items=items, next_cursor=str(read_to))

    return waiting.poll(
        fetch,
        lambda feed: feed.items,
        watch=waiting.ledger_heads,
        keys=[tenant.pk],
        seconds=wait,
        response=response,
    )
