"""The outbox of decisions that an engine has yet to apply, and what came of each."""

from collections.abc import Iterable
from typing import Any

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import current
from reviewqueue.domain.refusals import Forbidden, WrongState
from reviewqueue.models import (
    Delivery,
    EventType,
    Item,
    ItemQuerySet,
    Line,
    Membership,
    Tenant,
)

PROVENANCE = {"type": "External", "kind": "ExternalFirstHand"}


def waiting(tenants: Iterable[Tenant], producer: str, bridge: str) -> ItemQuerySet:
    items = Item.objects.filter(
        tenant__in=tenants, tenant__paused=False, producer=producer, delivery=Delivery.WAITING
    )
    return items.filter(bridge__name=bridge) if bridge else items.filter(bridge=None)


def report(item: Item, state: Delivery, cause: str, belief: dict[str, Any] | None) -> bool:
    """Record what the engine did. Returns False if that had already been reported."""
    with current(item) as item:
        if not item.delivery:
            raise WrongState("nothing has been delivered for this item", item.status)
        if item.delivery != Delivery.WAITING:
            return False
        item.delivery, item.delivery_cause = state, cause if state == Delivery.FAILED else ""
        item.save(update_fields=["delivery", "delivery_cause"])
        if not item.erased_at:
            Line.objects.filter(item=item).update(belief=belief or {})
        return True


def retry(item: Item, *, by: Membership) -> None:
    """Offer a failed delivery to its bridge again."""
    if not by.manages:
        raise Forbidden("Only a manager can send a decision again.")
    with current(item) as item:
        if item.delivery != Delivery.FAILED:
            raise WrongState("this delivery has not failed", item.status)
        item.delivery, item.delivery_cause = Delivery.WAITING, ""
        item.save(update_fields=["delivery", "delivery_cause"])
        ledger.record(item.tenant, EventType.REDELIVERED, Actor.person(by.user), item)
