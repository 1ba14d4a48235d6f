"""What one choice means for each row of a subject line.

An engine's rows are independent, so affirming two of them, or the right one in the wrong order,
leaves the agent believing neither. Rows are always given in the order that they were queued.
"""

from collections.abc import Sequence
from typing import Any

from reviewqueue.domain.shapes import dig, dig_id
from reviewqueue.models import Adjudication, Item, Line, Priority, Status, Verdict
from reviewqueue.models.fields import to_json


def open_rows(item: Item) -> list[Adjudication]:
    return [row for row in item.adjudications.all() if not row.settled_elsewhere]


def side_to_beat(line: Line, rows: Sequence[Adjudication]) -> dict[str, Any]:
    """The claim that stands if every row is denied."""
    return line.standing or rows[0].incumbent


def other_incumbents(line: Line, rows: Sequence[Adjudication]) -> dict[int, dict[str, Any]]:
    """By row: the claim that it would overturn, where that is no other side of the line."""
    shown = [line.standing, rows[0].incumbent, *(row.challenger for row in rows)]
    known = set(map(_identity, shown))
    return {row.pk: row.incumbent for row in rows if _identity(row.incumbent) not in known}


def same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return _identity(one) == _identity(other)


def criticalities(*claims: Any) -> list[Priority]:
    names = (dig_id(claim, "criticality").upper() for claim in claims)
    return [Priority[name] for name in names if name in Priority.names]


def verdicts(
    rows: Sequence[Adjudication], outcome: Status, winner: Adjudication | None
) -> dict[int, Verdict]:
    """Each row's verdict, by its primary key."""
    if outcome not in {Status.AFFIRMED, Status.DENIED}:
        return {row.pk: Verdict.UNKNOWN for row in rows}
    affirmed = _path_to(winner, rows) if winner else set()
    return {row.pk: Verdict.AFFIRM if row.pk in affirmed else Verdict.DENY for row in rows}


def in_safe_order(rows: Sequence[Adjudication]) -> list[Adjudication]:
    """The losers newest first, then the path to the winner from its root."""
    denied = [row for row in reversed(rows) if row.verdict == Verdict.DENY]
    return denied + [row for row in rows if row.verdict != Verdict.DENY]


def winning_row(rows: Sequence[Adjudication]) -> Adjudication | None:
    return next((row for row in reversed(rows) if row.verdict == Verdict.AFFIRM), None)


def winning_claim(line: Line, rows: Sequence[Adjudication]) -> dict[str, Any]:
    """What the agent should believe, on a line that was affirmed or denied."""
    winner = winning_row(rows)
    return winner.challenger if winner else side_to_beat(line, rows)


def _identity(claim: dict[str, Any]) -> tuple[bool, str, str]:
    return bool(claim), dig_id(claim, "claim_ref"), to_json(dig(claim, "fact", "value"))


def _path_to(winner: Adjudication, rows: Sequence[Adjudication]) -> set[int]:
    """With dated claims, a row's incumbent can be an earlier row's challenger."""
    path: set[int] = set()
    wanted = ""
    for row in reversed(rows):
        if row.pk == winner.pk or (wanted and row.challenger_ref == wanted):
            path.add(row.pk)
            wanted = row.incumbent_ref
    return path
