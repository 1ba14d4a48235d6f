"""Removing items' content for good. The ledger stays, and says who erased what."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Max, Q
from django.utils import timezone

from reviewqueue.domain import deciding, ledger
from reviewqueue.domain.actors import SYSTEM, Actor
from reviewqueue.domain.audit import erasable, scrubbing, walking
from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import (
    Action,
    Adjudication,
    EventType,
    Item,
    ItemQuerySet,
    SearchEntry,
    Status,
    Tenant,
)

BATCH = 200  # small, so that a reviewer never waits long behind a large erasure
LISTED = 50


@dataclass(frozen=True)
class Criteria:
    """Each one that is given must match, exactly."""

    id: str = ""  # of a case, or any handle of a line
    request_id: str = field(default="", repr=False)
    agent: str = field(default="", repr=False)
    subject: str = field(default="", repr=False)
    arrived_before: datetime | None = None

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value]


@dataclass(frozen=True)
class Preview:
    criteria: Criteria
    count: int
    open: int  # how many would be withdrawn
    newest: int  # hand this to `erase`, so that it spares what arrives after the preview
    listed: list[Item]


def preview(tenant: Tenant, criteria: Criteria) -> Preview:
    items = _matching(tenant, criteria)
    still_open = Q(status=Status.PENDING) | Q(status=Status.APPROVED, bridge=None)
    totals = items.aggregate(
        count=Count("pk"), open=Count("pk", filter=still_open), newest=Max("pk", default=0)
    )
    return Preview(criteria, **totals, listed=list(items.order_by("-pk")[:LISTED]))


def erase(tenant: Tenant, criteria: Criteria, *, by: Actor, newest: int) -> int:
    """Returns how many items were erased. Their bytes are then owed a scrub: see `scrubbing`."""
    items = _matching(tenant, criteria).filter(pk__lte=newest)
    batches = walking.keys(items, "id", BATCH)
    return sum(_erase(tenant, batch, by, criteria.given) for batch in batches)


def apply_retention(tenants: Round = PLAIN) -> int:
    """Erase a batch of what has outlived each tenant's retention period. Returns how many."""
    limited = Tenant.objects.exclude(retention=None).values_list("pk", flat=True)
    return sum(tenants.each(limited, _erase_outlived).values())


def _erase_outlived(tenant_id: int) -> int:
    if not _outlived(Tenant.objects.get(pk=tenant_id)):
        return 0
    with locked(tenant_id) as tenant:  # the period may have just been changed
        return _erase(tenant, _outlived(tenant), SYSTEM, ["retention"])


def _outlived(tenant: Tenant) -> list[int]:
    if not tenant.retention:
        return []
    due = _matching(tenant, Criteria(arrived_before=timezone.now() - tenant.retention))
    return list(due.order_by("created_at").values_list("pk", flat=True)[:BATCH])


def _matching(tenant: Tenant, criteria: Criteria) -> ItemQuerySet:
    if not criteria.given:
        raise Invalid("", "Say what to erase: an id, a request id, an agent, a subject or an age.")
    exact = {
        "line__agent_id": criteria.agent,
        "line__subject": criteria.subject,
    }
    items = tenant.items.filter(erased_at=None, **{k: v for k, v in exact.items() if v})
    if criteria.request_id:  # the second condition is the one that its partial index names
        items = items.filter(request_id=criteria.request_id, request_id__gt="")
    if criteria.id:
        rows = Adjudication.objects.filter(tenant=tenant, handle_id=criteria.id)
        named = tenant.items.filter(public_id=criteria.id).values_list("pk", flat=True)
        items = items.filter(pk__in=[*named, *rows.values_list("item", flat=True)])
    if criteria.arrived_before:
        items = items.filter(created_at__lt=criteria.arrived_before)
    return items


def _erase(tenant: Tenant, ids: list[int], by: Actor, criteria: list[str]) -> int:
    with locked(tenant.pk) as tenant:
        items = [item for item in Item.objects.filter(pk__in=ids) if not item.erased_at]
        if not items:
            return 0
        if still_open := list(filter(deciding.withdrawable, items)):
            # This also empties their votes, and writes the notes of those that were counted.
            settle(tenant, [Step(item, Action.WITHDRAW, by) for item in still_open])
        ids = [item.pk for item in items]
        erasable.empty(ids)
        SearchEntry.objects.filter(pk__in=ids).delete()
        Item.objects.filter(pk__in=ids).update(erased_at=timezone.now(), indexed=True)
        scrubbing.owe()
        # The names of the criteria only: their values are what is being erased.
        detail = {"by": ", ".join(criteria)}
        drafts = [ledger.draft(tenant, EventType.ERASED, by, item, detail=detail) for item in items]
        ledger.append(tenant, drafts)
        return len(items)
