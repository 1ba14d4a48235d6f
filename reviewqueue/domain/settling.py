"""The only place where an item's status changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Model, QuerySet
from django.utils import timezone

from reviewqueue.domain import ledger, lines, transitions
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.webhooks import outbox
from reviewqueue.models import (
    Action,
    Adjudication,
    Delivery,
    Item,
    Line,
    Skip,
    Status,
    Tenant,
    Verdict,
    Vote,
)

OUT_OF_THE_QUEUE = {
    "held": False,
    "leased_to": None,
    "leased_until": None,
    "assignee": None,
    "escalated": False,
}
REPORTED_BY_THE_ENGINE = {Action.SETTLE_ELSEWHERE, Action.RELEASE_ELSEWHERE}
WON = {Status.AFFIRMED, Status.DENIED}
NO_WINNER = {Status.ABSTAINED, Status.EXPIRED, Status.WITHDRAWN}
KEYS_AT_ONCE = 900  # SQLite limits a query's parameters, and nothing limits a line's rows

Rows = dict[int, list[Adjudication]]  # by item


@dataclass(frozen=True)
class Step:
    """One move through the state table."""

    item: Item
    action: Action
    by: Actor
    reason: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    winner: Adjudication | None = None
    release_id: str = ""
    key: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    at: datetime | None = None  # now, unless it happened earlier


def settle(tenant: Tenant, steps: Sequence[Step]) -> None:
    """Take each step: check it, move the item, append to the ledger and queue what goes out.

    The caller holds the tenant's lock and read the items under it. Many items cost the same few
    queries as one.
    """
    now = timezone.now()
    items = {step.item.pk: step.item for step in steps}
    votes = Vote.objects.filter(item__in=items)
    counted: dict[int, list[Vote]] = defaultdict(list)
    waiting = votes.filter(state=Vote.State.COUNTED).select_related("user", "winner")
    for vote in waiting.order_by("pk"):
        counted[vote.item_id].append(vote)

    rows, drafts = _rows_of([item for item in items.values() if not item.is_case]), []
    for step in steps:
        # A quorum's votes stay blind until now, when they go into the record.
        earlier = [_as_step(vote, step.item) for vote in counted.pop(step.item.pk, [])]
        drafts += [_take(tenant, each, now) for each in (*earlier, _naming(step, rows))]

    _save(items.values())
    _give_verdicts([step for step in steps if not step.item.is_case], rows)
    _end_contests([it for it in items.values() if it.status in WON])
    outbox.settled(tenant, ledger.append(tenant, drafts))
    for step in steps:
        if step.action == Action.WITHDRAW:
            cancel_votes(step.item.votes.all(), Vote.Cause.WITHDRAWN)
        elif step.action == Action.SETTLE_ELSEWHERE:
            cancel_votes(step.item.votes.all(), Vote.Cause.SETTLED)
    votes.exclude(state=Vote.State.CANCELLED).delete()
    Skip.objects.filter(item__in=items).delete()


def cancel_votes(votes: QuerySet[Vote], cause: Vote.Cause) -> None:
    """Free the votes' items, and leave of each vote only enough to tell its owner why."""
    holding = votes.filter(state=Vote.State.UNDOABLE)
    Item.objects.filter(pk__in=holding.values("item")).update(held=False)
    votes.exclude(state=Vote.State.CANCELLED).update(
        state=Vote.State.CANCELLED, cause=cause, edit="", reason="", metadata={}
    )


def mark_changed(item: Item, cause: Vote.Cause) -> None:
    """What reviewers saw of a pending item is out of date, and so is what they chose."""
    cancel_votes(item.votes.all(), cause)
    item.version += 1
    item.updated_at = timezone.now()
    item.escalated = item.escalated and not item.disputed
    item.held = item.disputed = item.indexed = False
    item.save()


def _as_step(vote: Vote, item: Item) -> Step:
    return Step(
        item,
        Action.VOTE,
        Actor.person(vote.user),
        vote.reason,
        vote.metadata,
        vote.winner,
        detail={"choice": vote.action},
        at=vote.effective_at,
    )


def _rows_of(items: Sequence[Item]) -> Rows:
    rows = defaultdict(list)
    if items:
        columns = ("item", "handle_id", "incumbent_ref", "challenger_ref", "settled_elsewhere")
        for row in Adjudication.objects.filter(item__in=items).only(*columns):
            rows[row.item_id].append(row)
    return rows


def _naming(step: Step, rows: Rows) -> Step:
    """A line's digest covers all its rows, so its outcome must say which it is not about."""
    if step.item.is_case or step.action == Action.SETTLE_ELSEWHERE:
        return step
    handles = [row.handle_id for row in rows[step.item.pk] if row.settled_elsewhere]
    return replace(step, detail=step.detail | {"settled_elsewhere": handles})


def _take(tenant: Tenant, step: Step, now: datetime) -> ledger.Draft:
    item = step.item
    target = transitions.check(item, step.action).target
    if target != item.status:
        goes_to_an_engine = item.mirrored or not item.is_case
        if goes_to_an_engine and step.action not in REPORTED_BY_THE_ENGINE:
            item.delivery = Delivery.WAITING
        item.status, item.release_id, item.updated_at = target, step.release_id, step.at or now
        item.version += 1
        if not item.is_case and target in NO_WINNER:
            item.contested_at = item.updated_at
    return ledger.draft(
        tenant,
        step.action,
        step.by,
        item,
        reason=step.reason,
        metadata=step.metadata,
        release_id=step.release_id,
        key=step.key,
        detail=step.detail | ({"winner": step.winner.handle_id} if step.winner else {}),
        at=step.at or now,
    )


def _save(items: Iterable[Item]) -> None:
    """One UPDATE for all the items that ended up alike, as a whole sweep's do."""
    moved = ("status", "version", "updated_at", "release_id", "delivery", "contested_at")
    alike = defaultdict(list)
    for item in items:
        alike[tuple(getattr(item, name) for name in moved)].append(item.pk)
    for values, pks in alike.items():
        changes = dict(zip(moved, values, strict=True)) | OUT_OF_THE_QUEUE
        Item.objects.filter(pk__in=pks).update(**changes)


def _end_contests(won: Sequence[Item]) -> None:
    if won:
        same = Line.objects.filter(key__in=Line.objects.filter(item__in=won).values("key"))
        ended = same.exclude(item__contested_at=None).values_list("pk", flat=True)
        _update(Item, list(ended), contested_at=None)


def _give_verdicts(steps: Sequence[Step], rows: Rows) -> None:
    verdicts: dict[int, Verdict] = {}
    for step in steps:
        still_open = [row for row in rows[step.item.pk] if not row.settled_elsewhere]
        verdicts |= lines.verdicts(still_open, Status(step.item.status), step.winner)
    for verdict in set(verdicts.values()):
        pks = [pk for pk, given in verdicts.items() if given == verdict]
        _update(Adjudication, pks, verdict=verdict)


def _update(model: type[Model], pks: Sequence[int], **changes: Any) -> None:
    for start in range(0, len(pks), KEYS_AT_ONCE):
        model._default_manager.filter(pk__in=pks[start : start + KEYS_AT_ONCE]).update(**changes)
