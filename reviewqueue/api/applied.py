"""For bridges in any language: what an engine should still hold, unless it was restored."""

from typing import Self

from django.db.models import Prefetch
from ninja import Router
from pydantic import BaseModel, Field

from reviewqueue.api.callers import Request
from reviewqueue.api.parameters import Limit, TenantId, answers
from reviewqueue.domain import deliveries, lines, paging
from reviewqueue.models import Adjudication, Item, Kind, Scope

router = Router(tags=["bridges"])


class AppliedOut(BaseModel):
    delivery_id: int
    tenant_id: str
    kind: Kind
    source: str
    ids: list[str] = Field(description="The case's id, or each handle that was given a verdict.")

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(
            delivery_id=item.pk,
            tenant_id=item.tenant.public_id,
            kind=Kind(item.kind),
            source=item.source,
            ids=[item.public_id] if item.is_case else [r.handle_id for r in lines.open_rows(item)],
        )


class AppliedPage(BaseModel):
    items: list[AppliedOut]
    next_cursor: str | None


@router.get("/deliveries/applied", response=answers(AppliedPage))
def list_applied(
    request: Request,
    source: str = "",
    cursor: str = "",
    limit: Limit = 100,
    tenant_id: TenantId = None,
) -> AppliedPage:
    """One source's applied deliveries, newest first. With no source, the newest of each."""
    caller = request.auth
    caller.require(Scope.SUBMIT)
    rows = Adjudication.objects.only("item", "handle_id", "settled_elsewhere")
    items = (
        deliveries.applied(caller.tenants(tenant_id), caller.producer, source)
        .select_related("tenant")
        .prefetch_related(Prefetch("adjudications", rows))
        .order_by("-id")
    )
    page = paging.page(items, cursor, limit)
    return AppliedPage(items=list(map(AppliedOut.of, page.rows)), next_cursor=page.next_cursor)
