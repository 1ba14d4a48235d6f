"""Items that belong to an engine, and what its bridge reports of them."""

from collections.abc import Iterable

from django.utils import timezone

from reviewqueue.domain import deliveries, lines, transitions
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import current, locked
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.settling import Step, mark_changed, settle
from reviewqueue.models import Action, Adjudication, Bridge, Delivery, Item, Tenant, Vote


def bridges(tenant: Tenant, producer: str, names: Iterable[str]) -> dict[str, Bridge]:
    """The producer's bridges by name, made on first mention. The caller holds the lock."""
    return {
        name: tenant.bridges.get_or_create(producer=producer, name=name)[0]
        for name in names
        if name
    }


def heard_from(tenant: Tenant, producer: str, name: str, engine: str) -> None:
    with locked(tenant.pk):
        tenant.bridges.update_or_create(
            producer=producer, name=name, defaults={"engine": engine, "heard_at": timezone.now()}
        )


def rehome(item: Item, bridge: Bridge | None, source: str) -> bool:
    """Follow an engine's file to the bridge that now has it. Returns whether it had moved."""
    if bridge is None or (item.bridge_id, item.source) == (bridge.pk, source):
        return False
    item.bridge, item.source = bridge, source
    item.save(update_fields=["bridge", "source"])
    return True


def case_settled_elsewhere(item: Item, outcome: str, *, by: Actor, release_id: str = "") -> bool:
    """Record what became of a case in its engine. Returns whether that was news."""
    with current(item) as item:
        _check_mirrored(item)
        if _is_lost(item, outcome):
            deliveries.lost(item)
            return True
        steps = []
        if item.is_pending:
            steps.append(Step(item, Action.SETTLE_ELSEWHERE, by, detail={"outcome": outcome}))
        if outcome == "released" and (steps or transitions.allows(item, Action.RELEASE_ELSEWHERE)):
            steps.append(Step(item, Action.RELEASE_ELSEWHERE, by, release_id=release_id))
        if steps:
            settle(item.tenant, steps)
        return bool(steps)


def row_settled_elsewhere(row: Adjudication, outcome: str, *, by: Actor) -> bool:
    """Take a row off its line, and the line off the queue if it was the last."""
    with current(row.item) as item:
        _check_mirrored(item)
        if _is_lost(item, outcome) and not row.settled_elsewhere:
            deliveries.lost(item)
            return True
        still_open = item.adjudications.filter(pk=row.pk, settled_elsewhere=False)
        if not (item.is_pending and still_open.update(settled_elsewhere=True)):
            return False
        if lines.open_rows(item):
            mark_changed(item, Vote.Cause.CHANGED)
        else:
            step = Step(item, Action.SETTLE_ELSEWHERE, by, detail={"outcome": outcome})
            settle(item.tenant, [step])
        return True


def _is_lost(item: Item, outcome: str) -> bool:
    """As after a restore from a backup that is older than the item."""
    return outcome == "missing" and item.delivery == Delivery.APPLIED


def _check_mirrored(item: Item) -> None:
    if not item.mirrored:
        raise Invalid("id", "this item is not mirrored from an engine")
