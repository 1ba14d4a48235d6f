"""The side to beat, for a row that arrives after its line was settled.

Such a row names an incumbent that may be dead. The reviewer must see the claim that is alive.
"""

from typing import Any

from reviewqueue.domain import digests, lines
from reviewqueue.domain.settling import NO_WINNER, WON, mark_changed
from reviewqueue.domain.shapes import dig_id
from reviewqueue.models import Adjudication, Delivery, Line, Status, Vote

Claim = dict[str, Any]


def set_standing(
    line: Line, first: Adjudication, previous: Line | None, reported: Claim | None
) -> None:
    """`reported` is the bridge's word: a claim, {} for "the row's own", or None for silence."""
    live = _live_claim(first, previous, reported)
    line.standing = {} if not live or lines.same(live, first.incumbent) else live
    line.standing_ref = dig_id(line.standing, "claim_ref")
    line.item.priority = max([line.item.priority, *lines.criticalities(line.standing)])


def revise_standing(line: Line, reported: Claim) -> bool:
    """Take in a bridge's newer report. Returns whether the side to beat is now another."""
    before = line.standing
    if lines.same(before, reported):
        return False
    earlier = Line.objects.filter(key=line.key, item__lt=line.pk).select_related("item")
    set_standing(line, lines.open_rows(line.item)[0], earlier.order_by("item").last(), reported)
    if lines.same(before, line.standing):
        line.standing = before  # to the letter, because the item's digest covers it
        return False
    return True


def withdraw_prediction(failed: Line) -> None:
    """A verdict did not land, so the line's next item must not show its winner as standing."""
    later = Line.objects.filter(key=failed.key, item__gt=failed.pk, item__status=Status.PENDING)
    line = later.select_related("item").first()
    predicted = failed.item.status in WON and not failed.item.erased_at
    if not (predicted and line and line.standing):
        return
    if lines.same(line.standing, lines.winning_claim(failed, lines.open_rows(failed.item))):
        line.standing, line.standing_ref = {}, ""
        _store(line)


def predict_again(resent: Line) -> None:
    """A verdict is on its way once more, so its loser is no longer the next item's side to beat."""
    later = Line.objects.filter(key=resent.key, item__gt=resent.pk).select_related("item")
    line = later.order_by("item").first()
    if line and line.item.is_pending and not line.standing:
        set_standing(line, lines.open_rows(line.item)[0], resent, None)
        if line.standing:
            _store(line)


def _store(line: Line) -> None:
    line.save()
    stored = line.item.adjudications.values_list("digest", flat=True)
    line.item.digest = digests.of_line(line.item, line, stored)
    mark_changed(line.item, Vote.Cause.CHANGED)


def _live_claim(first: Adjudication, previous: Line | None, reported: Claim | None) -> Claim | None:
    if previous is None or previous.item.erased_at:
        return reported
    item = previous.item
    if item.status in NO_WINNER and previous.standing and reported is None and first.incumbent_ref:
        # Nothing was overturned, so what stood against this same dead incumbent still does.
        same_incumbent = lines.same(first.incumbent, lines.open_rows(item)[0].incumbent)
        return previous.standing if same_incumbent else None
    if item.status not in WON or item.delivery == Delivery.FAILED:
        return reported
    rows = lines.open_rows(item)
    ballot = [previous.standing, *(c for row in rows for c in (row.incumbent, row.challenger))]
    if not any(lines.same(first.incumbent, claim) for claim in ballot):
        return reported  # the last verdict says nothing of this row's incumbent
    # While that verdict is on its way, we know what will stand and the engine does not. After it,
    # only a ref shows that the incumbent is the dead claim and not a new one of the same value.
    if item.delivery == Delivery.WAITING or (reported is None and first.incumbent_ref):
        return lines.winning_claim(previous, rows)
    return reported
