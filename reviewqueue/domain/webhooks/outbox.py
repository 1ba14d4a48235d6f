"""Writing messages. The caller holds the tenant's lock, in the transaction that makes the change.

A payload outlives erasure, in the log and at its receiver, so it says no more than the ledger may.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from reviewqueue.domain import ledger
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Item, LedgerEntry, Message, Priority, Status, Tenant, Topic, Webhook
from reviewqueue.models.prepared import Prepared
from reviewqueue.models.writing import insert

Payload = dict[str, Any]

# Every other way out of pending is a decision.
TOPICS = {
    Status.RELEASED: Topic.RELEASED,
    Status.EXPIRED: Topic.EXPIRED,
    Status.WITHDRAWN: Topic.WITHDRAWN,
}


class _Event(NamedTuple):
    topic: Topic
    at: datetime
    item: Item
    step: Payload  # what was decided, and by whom


def created(tenant: Tenant, items: Iterable[Item]) -> None:
    _write(tenant, (_Event(Topic.CREATED, item.created_at, item, {}) for item in items))


def settled(tenant: Tenant, entries: Iterable[LedgerEntry]) -> None:
    _write(tenant, filter(None, map(_of_entry, entries)))


def test(webhook: Webhook) -> Message:
    payload = _payload(webhook.tenant, Topic.TEST, timezone.now(), {})
    return webhook.messages.create(topic=Topic.TEST, payload=payload)


def _write(tenant: Tenant, events: Iterable[_Event]) -> None:
    if not tenant.has_webhooks:
        return
    webhooks, now, messages = _subscriptions.rows(tenant), timezone.now(), []
    # Reversing each item's address would cost as much as storing its message.
    pages = settings.PUBLIC_URL + reverse("item", args=[tenant.slug, 0]).removesuffix("0/")
    for topic, at, item, step in events:
        if subscribed := [pk for pk, topics in webhooks if topic in topics]:
            payload = _payload(tenant, topic, at, _about(item, f"{pages}{item.pk}/") | step)
            messages += [
                Message(webhook_id=pk, topic=topic, payload=payload, due_at=now)
                for pk in subscribed
            ]
    insert(messages)


@Prepared
def _subscriptions(tenant: Tenant) -> QuerySet[Webhook, tuple[int, list[str]]]:
    return Webhook.objects.filter(tenant=tenant, enabled=True).values_list("pk", "topics")


def _of_entry(entry: LedgerEntry) -> _Event | None:
    status = TRANSITIONS[entry.action].target
    if status == Status.PENDING or entry.item is None:
        return None
    step = {
        "status": status,
        "version": entry.version,
        "action": entry.action,
        "reviewer_id": entry.actor,
        "actor_type": entry.actor_type,
        "release_id": entry.release_id,
        "sequence": entry.sequence,
    }
    return _Event(TOPICS.get(status, Topic.DECIDED), entry.at, entry.item, step)


def _about(item: Item, url: str) -> Payload:
    return {
        "kind": item.kind,
        "id": item.public_id,
        "producer": item.producer,
        "priority": Priority(item.priority).slug,
        "status": item.status,
        "version": item.version,
        "url": url,
    }


def _payload(tenant: Tenant, topic: Topic, at: datetime, data: Payload) -> Payload:
    data = {"tenant_id": tenant.public_id} | data
    return {"type": topic, "timestamp": ledger.timestamp(at), "data": data}
