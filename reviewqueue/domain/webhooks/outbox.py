"""Writing messages. The caller holds the tenant's lock, in the transaction that makes the change.

A payload outlives erasure, in the log and at its receiver, so it says no more than the ledger may.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from reviewqueue.domain import ledger
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Item, LedgerEntry, Message, Priority, Status, Tenant, Topic, Webhook

Payload = dict[str, Any]

# Every other way out of pending is a decision.
TOPICS = {
    Status.RELEASED: Topic.RELEASED,
    Status.EXPIRED: Topic.EXPIRED,
    Status.WITHDRAWN: Topic.WITHDRAWN,
}


def created(tenant: Tenant, items: Iterable[Item]) -> None:
    _write(
        tenant,
        (_payload(tenant, Topic.CREATED, item.created_at, _about(tenant, item)) for item in items),
    )


def settled(tenant: Tenant, entries: Iterable[LedgerEntry]) -> None:
    _write(tenant, filter(None, (_of_entry(tenant, entry) for entry in entries)))


def test(webhook: Webhook) -> Message:
    payload = _payload(webhook.tenant, Topic.TEST, timezone.now(), {})
    return webhook.messages.create(topic=Topic.TEST, payload=payload)


def _write(tenant: Tenant, payloads: Iterable[Payload]) -> None:
    if not tenant.has_webhooks:
        return
    webhooks = tenant.webhooks.filter(enabled=True).values_list("pk", "topics")
    Message.objects.bulk_create(
        Message(webhook_id=pk, topic=payload["type"], payload=payload)
        for payload in payloads
        for pk, topics in webhooks
        if payload["type"] in topics
    )


def _of_entry(tenant: Tenant, entry: LedgerEntry) -> Payload | None:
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
    topic = TOPICS.get(status, Topic.DECIDED)
    return _payload(tenant, topic, entry.at, _about(tenant, entry.item) | step)


def _about(tenant: Tenant, item: Item) -> Payload:
    return {
        "kind": item.kind,
        "id": item.public_id,
        "producer": item.producer,
        "priority": Priority(item.priority).slug,
        "status": item.status,
        "version": item.version,
        "url": settings.PUBLIC_URL + reverse("item", args=[tenant.slug, item.pk]),
    }


def _payload(tenant: Tenant, topic: Topic, at: datetime, data: Payload) -> Payload:
    data = {"tenant_id": tenant.public_id} | data
    return {"type": topic, "timestamp": ledger.timestamp(at), "data": data}
