"""The outbox of decisions that an engine has yet to apply, and what came of each."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Max

from reviewqueue.domain import latecomers, ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import current
from reviewqueue.domain.refusals import Forbidden, WrongState
from reviewqueue.models import (
    Adjudication,
    Bridge,
    Delivery,
    DeliveryFailure,
    EventType,
    Item,
    ItemQuerySet,
    Line,
    Membership,
    Status,
    Tenant,
)

PROVENANCE = {"type": "External", "kind": "ExternalFirstHand"}


def waiting(tenants: Iterable[Tenant], producer: str, bridge: str) -> ItemQuerySet:
    owed = Item.objects.filter(producer=producer, delivery=Delivery.WAITING, tenant__in=tenants)
    named = Bridge.objects.filter(tenant__in=tenants, producer=producer, name=bridge)
    owed = owed.filter(bridge__in=named) if bridge else owed.filter(bridge=None)
    # Found first and ordered afterwards: given an order, SQLite reads the whole history in it.
    return Item.objects.filter(pk__in=owed.values("pk"), tenant__paused=False)


def applied(tenants: Iterable[Tenant], producer: str, source: str) -> ItemQuerySet:
    """What one engine file should hold. With no source, only the newest item of each file."""
    items = Item.objects.filter(producer=producer, delivery=Delivery.APPLIED, tenant__in=tenants)
    if source:
        return items.filter(source=source)
    newest = items.values("source").annotate(newest=Max("pk")).values("newest")
    return Item.objects.filter(pk__in=newest)


def report(item: Item, state: Delivery, cause: str, belief: dict[str, Any] | None) -> bool:
    """Record what the engine did. Returns False if that had already been reported."""
    with current(item) as item:
        if not item.delivery:
            raise WrongState("nothing has been delivered for this item", item.status)
        if item.delivery != Delivery.WAITING:
            return False
        _conclude(item, state, cause if state == Delivery.FAILED else "", belief or {})
        return True


def lost(item: Item) -> None:
    """The engine has no trace of an item whose decision it took. The caller holds the lock."""
    _conclude(item, Delivery.FAILED, DeliveryFailure.MISSING, belief={})


def retry(item: Item, *, by: Membership) -> None:
    """Offer a failed delivery to its bridge again."""
    if not by.manages:
        raise Forbidden("Only a manager can send a decision again.")
    with current(item) as item:
        if item.delivery != Delivery.FAILED:
            raise WrongState("this delivery has not failed", item.status)
        _send_again(item, Actor.person(by.user))


def still_pending(item: Item, row: Adjudication | None, *, by: Actor) -> bool:
    """Hear that the engine awaits a decision, as it does again once restored from a backup.

    Returns whether that was news: the decision had been reported as applied.
    """
    with current(item) as item:
        if (row and row.settled_elsewhere) or not (item.is_pending or item.delivery):
            raise WrongState(
                "it was settled in the engine, so there is no decision to send", item.status
            )
        if item.delivery != Delivery.APPLIED:
            return False
        if item.status in {Status.APPROVED, Status.RELEASED}:
            # The text may have gone out already, so approving it again is for a manager.
            _mark(item, Delivery.FAILED, DeliveryFailure.APPROVAL_LOST)
        else:
            _send_again(item, by)
        return True


def _conclude(item: Item, state: Delivery, cause: str, belief: dict[str, Any]) -> None:
    _mark(item, state, cause)
    if not item.erased_at:
        Line.objects.filter(item=item).update(belief=belief)
    if state == Delivery.FAILED and not item.is_case:
        latecomers.withdraw_prediction(item.line)


def _send_again(item: Item, by: Actor) -> None:
    _mark(item, Delivery.WAITING)
    if not item.is_case:
        latecomers.predict_again(item.line)
    ledger.record(item.tenant, EventType.REDELIVERED, by, item)


def _mark(item: Item, state: Delivery, cause: str = "") -> None:
    item.delivery, item.delivery_cause = state, cause
    item.save(update_fields=["delivery", "delivery_cause"])
