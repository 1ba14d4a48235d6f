"""Verdicts into the engine, and the truth about what came of them back to the server.

Every step can be run again: the engine's ledger, not the bridge's memory, says what was done.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from reviewqueue_client.bridging import APPLIED, Bridge, failed
from reviewqueue_client.mempill import beliefs
from reviewqueue_client.mempill.engine import Engine, Line, Row, library
from reviewqueue_client.mempill.notes import Note, Notes
from reviewqueue_client.mempill.outcomes import OF_VERDICT, Ledger
from reviewqueue_client.protocol import Json

logger = logging.getLogger("reviewqueue_client")


def deliver(bridge: Bridge, engine: Engine, notes: Notes, deliveries: Iterable[Json]) -> None:
    """Apply and report one file's deliveries, in order."""
    for batch in _rounds(deliveries, notes):
        _tell_latecomers(batch, notes)
        reports = _Round(engine, notes, batch).apply()
        bridge.report(batch, reports)
        notes.forget(
            handle
            for delivery, sent in zip(batch, reports, strict=True)
            if sent["state"] == "applied"
            for handle in _handles(delivery)
        )


def lines_of(deliveries: Iterable[Json], notes: Notes) -> set[Line]:
    handles = (handle for delivery in deliveries for handle in _handles(delivery))
    return {notes.by_handle[handle].row.line for handle in handles if handle in notes.by_handle}


def _tell_latecomers(deliveries: Sequence[Json], notes: Notes) -> None:
    """While a verdict waits, the server shows its winner to later rows as the side to beat."""
    won = {
        some.row.line: (some.row.queued, delivery["winner"]["claim_ref"])
        for delivery in deliveries
        if delivery["winner"] and (some := notes.by_handle.get(_handles(delivery)[0]))
    }
    own = {handle for delivery in deliveries for handle in _handles(delivery)}
    told = []
    for handle, note in notes.by_handle.items():
        if note.row.line in won and handle not in own:
            queued, winner = won[note.row.line]
            if note.row.queued > queued:
                told.append(replace(note, ballot=note.ballot | {winner}))
    notes.keep(told)


def _handles(delivery: Json) -> list[str]:
    return [verdict["handle_id"] for verdict in delivery["verdicts"]]


def _rounds(deliveries: Iterable[Json], notes: Notes) -> Iterator[list[Json]]:
    """Report a line before applying its next delivery, which would hide the belief it left."""
    batch: list[Json] = []
    lines: set[Line] = set()
    for delivery in deliveries:
        own = lines_of([delivery], notes)
        if own & lines:
            yield batch
            batch, lines = [], set()
        batch.append(delivery)
        lines |= own
    if batch:
        yield batch


class _Round:
    """Deliveries on distinct lines, which share one reading of the ledger."""

    def __init__(self, engine: Engine, notes: Notes, deliveries: Sequence[Json]) -> None:
        self.engine = engine
        self.deliveries = deliveries
        self.unreviewable = {n.row.challenger for n in notes.by_handle.values() if n.refused}
        self.notes = {
            handle: note
            for delivery in deliveries
            for handle in _handles(delivery)
            if (note := notes.by_handle.get(handle) or self.listed.get(handle))
        }
        self.ledger = Ledger(engine, (note.row for note in self.notes.values()))

    @cached_property
    def listed(self) -> dict[str, Note]:
        return {row.handle_id: Note(row) for row in map(Row.of, self.engine.pending())}

    def apply(self) -> list[Json]:
        return [self._apply(delivery) for delivery in self.deliveries]

    def _apply(self, delivery: Json) -> Json:
        if not all(handle in self.notes for handle in _handles(delivery)):
            return failed("missing")
        notes = [self.notes[handle] for handle in _handles(delivery)]
        line = notes[0].row.line
        try:
            troubles = [
                trouble
                for note, verdict in zip(notes, delivery["verdicts"], strict=True)
                if (trouble := self._submit(note.row, verdict))
            ]
            cause = self._judge(delivery["winner"], notes, troubles)
            belief = self.engine.belief(line)
        except library().MempillError as error:
            if "database is locked" in str(error):
                raise  # it passes, so the verdict goes on waiting
            # The engine's message may quote a claim.
            logger.warning("mempill raised %s on %s", type(error).__name__, delivery["id"])
            return failed("refused")
        return {**(failed(cause) if cause else APPLIED), "belief": belief}

    def _submit(self, row: Row, verdict: Json) -> str | None:
        """See that the engine has this verdict exactly once, or name the cause why not."""
        outcome = self.ledger.outcome(row)
        if outcome is None:
            try:
                self.engine.submit(verdict)
            except library().NotFoundError:
                outcome = Ledger(self.engine, [row]).outcome(row)
            else:
                return None
        if outcome is None:
            return "unanswerable" if row.handle_id in self.listed else "missing"
        return None if outcome == OF_VERDICT[verdict["verdict"]] else "settled_elsewhere"

    def _judge(self, winner: Json | None, notes: list[Note], troubles: list[str]) -> str | None:
        """Name the cause why the engine does not believe what was chosen, if it does not."""
        blocked = [trouble for trouble in troubles if trouble != "settled_elsewhere"]
        if blocked or winner is None:
            return next(iter(blocked or troubles), None)
        rows = [note.row for note in notes]
        chosen = winner["claim_ref"]
        if self._believes(chosen, rows):
            return None
        if troubles:
            return "settled_elsewhere"  # someone else's verdict is not the bridge's to overturn
        if self.engine.can_supersede:
            self._end_losers(chosen, rows, {ref for note in notes for ref in note.ballot})
        return None if self._believes(chosen, rows) else "belief_differs"

    def _believes(self, chosen: str, rows: Sequence[Row]) -> bool:
        line = rows[0].line
        belief = self.engine.belief(line)
        believed = beliefs.settled_on(belief)
        if believed and believed["claim_ref"] == chosen:
            return True
        if belief["status"] == "Contested":
            # A newer challenger keeps the line contested until it has had its own review.
            claims = self._contenders(belief, rows)
            challenged = len(claims) < len(beliefs.live(belief))
            return challenged and chosen in claims and not beliefs.rivals(chosen, claims)
        history = self.engine.history(line)
        if believed and believed["claim_ref"] in beliefs.same_value(history, [chosen]):
            return True
        # A winner whose period is over can only be believed of that period.
        start = next((e["valid_from"] for e in history if e["claim_ref"] == chosen), None)
        then = beliefs.settled_on(self.engine.belief(line, valid_at=start))
        return (
            then is not None
            and then["claim_ref"] == chosen
            and beliefs.period(then).end <= datetime.now(UTC)
        )

    def _contenders(self, belief: Json, rows: Sequence[Row]) -> dict[str, Json]:
        """The live claims, less the newer challengers that will have a review of their own."""
        last = max(rows, key=lambda row: row.queued)
        claims = beliefs.live(belief)
        newer = {
            ref
            for ref, claim in claims.items()
            if datetime.fromisoformat(claim["transaction_time"]) > last.queued
        }
        # The agent may have added one this very moment.
        ledger = (
            self.ledger if all(map(self.ledger.mentions, newer)) else Ledger(self.engine, [last])
        )
        waiting = set(filter(ledger.awaits_verdict, newer - self.unreviewable))
        return beliefs.live(belief, apart_from=waiting)

    def _end_losers(self, chosen: str, rows: Sequence[Row], ballot: Collection[str]) -> None:
        """End what lost the review but is no row's incumbent, and so outlived the verdicts."""
        line = rows[0].line
        claims = self._contenders(self.engine.belief(line), rows)
        if chosen not in claims:
            return
        rivals = beliefs.rivals(chosen, claims)
        # With a rival that nobody ruled on, the line stays contested whatever else is ended.
        if all(rival["claim_ref"] in ballot for rival in rivals):
            for rival in rivals:
                self.engine.end(line, rival["claim_ref"], beliefs.handover(rival, claims[chosen]))
