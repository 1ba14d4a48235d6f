"""What goes back to the program that submitted a case."""

from dataclasses import dataclass, field
from typing import Any

from reviewqueue.domain import deciding, digests, ledger, transitions
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import current
from reviewqueue.domain.refusals import Altered, Erased, Mirrored, Paused, WrongState
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import Action, Decision, Item, Status


@dataclass(frozen=True)
class Release:
    text: str = field(repr=False)
    replayed: bool


def release(item: Item, *, by: Actor, release_id: str, key: str = "") -> Release:
    """Hand over the approved text, once."""
    with current(item) as item:
        if item.mirrored:
            raise Mirrored
        if item.erased_at:
            raise Erased
        replayed = bool(deciding.repeated(item, Action.RELEASE, by, key, release_id))
        if not replayed:
            transitions.check(item, Action.RELEASE)
        if item.tenant.paused:
            raise Paused
        _check_against_the_ledger(item, replayed)
        if not replayed:
            key = deciding.hashed(by, key)
            settle(item.tenant, [Step(item, Action.RELEASE, by, release_id=release_id, key=key)])
        return Release(item.case.text, replayed)


def retry_payload(item: Item) -> dict[str, Any]:
    if item.status != Status.RETRY_REQUESTED:
        raise WrongState("retry was not requested for this review case", item.status)
    if item.erased_at:
        raise Erased
    reason, metadata = ledger.reason_of(item.ledger.get(action=Action.REQUEST_RETRY))
    routing = {
        "case_id": item.public_id,
        "tenant_id": item.tenant.public_id,
        "request_id": item.request_id,
        "evidence_refs": item.evidence_refs,
        "reason": reason,
    }
    return routing | {name: value for name, value in metadata.items() if name not in routing}


def _check_against_the_ledger(item: Item, replayed: bool) -> None:
    """The item's own row can be changed behind our back; the ledger's cannot."""
    decisions = Decision.objects.filter(item=item).order_by("-sequence")
    latest = decisions.values_list("tenant", "action", "content_digest").first()
    expected = Action.RELEASE if replayed else Action.APPROVE
    if latest != (item.tenant_id, expected, digests.of_case(item, item.case)):
        raise Altered
