"""Figures for monitoring. Each reads one end of an index, so none grows with the items."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.db.models import IntegerField, OuterRef, QuerySet, Subquery
from django.utils import timezone

from reviewqueue.models import (
    Bridge,
    Delivery,
    Heartbeat,
    Item,
    Kind,
    LedgerEntry,
    Message,
    Priority,
    Tenant,
    Vote,
    Webhook,
)

COUNT_UP_TO = 1000

Sample = tuple[dict[str, str], float]


@dataclass(frozen=True)
class Metric:
    name: str
    help: str
    samples: list[Sample]
    type: Literal["gauge", "counter"] = "gauge"


class CappedCount(Subquery):
    """Give it rows in an index's order, or PostgreSQL may scan the table to find them."""

    template = "(SELECT COUNT(*) FROM (%(subquery)s) AS capped)"

    def __init__(self, rows: QuerySet[Any]) -> None:
        super().__init__(rows.values("pk")[:COUNT_UP_TO], output_field=IntegerField())


def collect() -> Iterator[Metric]:
    yield from _of_the_queues()
    yield _of_the_webhooks()
    yield from _of_the_worker()


def _of_the_queues() -> Iterator[Metric]:
    items = Item.objects.filter(tenant=OuterRef("pk"))
    pending = items.pending()
    yield Metric(
        "pending_items",
        f"Items waiting for a decision, counted up to {COUNT_UP_TO}.",
        [
            sample
            for priority in Priority
            for sample in _by_tenant(
                # Given an equality, PostgreSQL may walk the whole table by id.
                CappedCount(pending.filter(priority__range=(priority, priority)).in_queue_order()),
                priority=priority.slug,
            )
        ],
    )
    yield Metric(
        "oldest_pending_seconds",
        "How long the oldest pending item has waited.",
        [
            sample
            for kind in Kind.values
            for sample in _by_tenant(_first(pending.filter(kind=kind), "created_at"), kind=kind)
        ],
    )
    waiting = items.filter(delivery=Delivery.WAITING).order_by("producer", "bridge_id", "id")
    failed = items.filter(delivery=Delivery.FAILED).order_by("updated_at", "id")
    yield Metric(
        "undelivered_verdicts",
        f"Verdicts that an engine has not applied, counted up to {COUNT_UP_TO}.",
        _by_tenant(CappedCount(waiting), state=Delivery.WAITING.value)
        + _by_tenant(CappedCount(failed), state=Delivery.FAILED.value),
    )
    bridges = Bridge.objects.filter(tenant=OuterRef("pk"))
    quiet = bridges.filter(heard_at__lt=timezone.now() - Bridge.QUIET_AFTER)
    yield Metric("quiet_bridges", "Bridges that have gone quiet.", _by_tenant(CappedCount(quiet)))
    yield Metric("paused", "1 while the tenant is paused.", _by_tenant("paused"))
    newest = _first(LedgerEntry.objects.filter(tenant=OuterRef("pk")), "-sequence")
    yield Metric("ledger_entries", "Decisions and events recorded.", _by_tenant(newest), "counter")


def _of_the_webhooks() -> Metric:
    unsent = Message.objects.filter(webhook=OuterRef("pk"), state=Message.State.WAITING)
    counted = CappedCount(unsent.order_by("due_at", "id"))
    rows = Webhook.objects.order_by("pk").values_list("tenant__slug", "pk", counted)
    return Metric(
        "unsent_webhook_messages",
        f"Messages that a receiver has yet to accept, counted up to {COUNT_UP_TO}.",
        [({"tenant": slug, "webhook": str(pk)}, count) for slug, pk, count in rows],
    )


def _of_the_worker() -> Iterator[Metric]:
    beats = Heartbeat.objects.order_by("job")
    yield Metric(
        "job_last_success_timestamp_seconds",
        "When a background job last finished a round, on any node.",
        [({"name": beat.job}, beat.at.timestamp()) for beat in beats],
    )
    undoable = Vote.objects.filter(state=Vote.State.UNDOABLE).order_by("effective_at")
    yield Metric(
        "vote_delay_seconds",
        "How long past its undo window the oldest choice has waited to take effect.",
        [({}, _number(undoable.values_list("effective_at", flat=True).first()))],
    )
    unindexed = Item.objects.filter(indexed=False).order_by("id")
    yield Metric(
        "search_delay_seconds",
        "How long the next item for the search index has waited.",
        [({}, _number(unindexed.values_list("updated_at", flat=True).first()))],
    )


def _first(rows: QuerySet[Any], order: str) -> Subquery:
    return Subquery(rows.order_by(order).values(order.removeprefix("-"))[:1])


def _by_tenant(expression: Any, **labels: str) -> list[Sample]:
    rows = Tenant.objects.order_by("slug").values_list("slug", expression)
    return [({"tenant": slug, **labels}, _number(value)) for slug, value in rows]


def _number(value: datetime | int | None) -> float:
    """A time becomes its age, and nothing becomes 0."""
    if isinstance(value, datetime):
        return max((timezone.now() - value).total_seconds(), 0)
    return float(value or 0)
