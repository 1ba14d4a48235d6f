"""A subject line as a reviewer sees it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.safestring import SafeString

from reviewqueue.domain import lines
from reviewqueue.domain.shapes import dig, dig_id
from reviewqueue.models import Adjudication, Delivery, Item, Line, Status
from reviewqueue.web.presentation import text, values
from reviewqueue.web.presentation.claims import Claim

NUMBER_KEYS = 9  # with more challengers there are none, since 1 might be the start of 12
MOST_HISTORY = 50


@dataclass
class Side:
    label: str
    claim: Claim
    html: SafeString
    won: bool
    # Of a challenger:
    row: Adjudication | None = None
    key: str = ""
    comparison: values.Comparison | None = None
    overturns: Claim | None = None  # where that is not the incumbent on screen
    warnings: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return values.kind_of(self.claim.value)


@dataclass(frozen=True)
class Past:
    claim: Claim
    text: str
    label: str  # which side of this conflict it is, if any


@dataclass(frozen=True)
class Conflict:
    line: Line
    incumbent: Side
    challengers: list[Side]
    timeline: list[Past]
    earlier: int  # claims before the timeline's first
    belief: str

    @property
    def sides(self) -> list[Side]:
        return [self.incumbent, *self.challengers]


def present(item: Item) -> Conflict:
    line = item.line
    rows = lines.open_rows(item) or list(item.adjudications.all())
    standing = Claim.of(lines.side_to_beat(line, rows))
    winner = lines.winning_row(rows)
    others, challengers = lines.other_incumbents(line, rows), []
    for number, row in enumerate(rows, 1):
        claim = Claim.of(row.challenger)
        rival = Claim.of(others[row.pk]) if row.pk in others else None
        comparison = values.compare((rival or standing).value, claim.value)
        side = Side(f"Challenger {number}", claim, comparison.after, row == winner, row)
        side.key = str(number) if len(rows) <= NUMBER_KEYS else ""
        side.comparison, side.warnings = comparison, list(_warnings(line, rival or standing, claim))
        side.overturns = rival
        if len(rows) == 1:
            side.label, side.key = "Challenger", "c"
        challengers.append(side)
    html = comparison.before if len(rows) == 1 else values.shown(standing.value)
    incumbent = Side("Incumbent", standing, html, won=item.status == Status.DENIED)
    labels = {side.claim.ref: side.label for side in (incumbent, *challengers) if side.claim.ref}
    history = [Claim.from_history(entry) for entry in line.history[-MOST_HISTORY:]]
    timeline = [Past(c, _briefly(c.value), labels.get(c.ref, "")) for c in history]
    earlier = len(line.history) - len(history)
    return Conflict(line, incumbent, challengers, timeline, earlier, _belief(item, line))


def _warnings(line: Line, incumbent: Claim, challenger: Claim) -> Iterator[str]:
    old, new = incumbent.period, challenger.period
    if new.ends_before(old) or old.ends_before(new):
        yield "The periods do not overlap, so each claim may be true of its own time."
    if new.starts_before(old):
        yield "The challenger is back-dated to before the incumbent. Taking it ends today's value."
    if incumbent.criticality == "Critical" and (weakness := _weakness(incumbent, challenger)):
        yield f"The challenger is a weaker claim against a critical one: {weakness}."
    if line.standing and not line.can_supersede:
        yield (
            "This engine cannot overturn a value that was settled earlier. "
            "Taking this challenger leaves the agent with no settled value."
        )


def _weakness(incumbent: Claim, challenger: Claim) -> str:
    reasons = []
    if (challenger.confidence or 1) < (incumbent.confidence or 0) or challenger.confidence == 0:
        reasons.append("less sure")
    if incumbent.provenance == "ExternalFirstHand" != challenger.provenance:
        reasons.append("not first-hand")
    if challenger.criticality in {"Low", "Medium"}:
        reasons.append(f"of {challenger.criticality.lower()} criticality")
    return ", ".join(reasons)


def _belief(item: Item, line: Line) -> str:
    """What the engine said once it had been given the verdict."""
    if item.delivery not in {Delivery.APPLIED, Delivery.FAILED} or not line.belief:
        return ""
    # A contested belief can have a primary value too, and it is still not settled.
    if dig_id(line.belief, "status") not in {"Resolved", "TimingUncertain"}:
        return "The agent has no settled value."
    return f"The agent now believes: {_briefly(dig(line.belief, 'primary', 'fact', 'value'))}"


def _briefly(value: Any) -> str:
    return text.clipped(values.written(value), values.FIELD_LENGTH)
