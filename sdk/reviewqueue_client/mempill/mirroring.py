"""One file's conflicts up to the server, and word of those that were settled without it."""

import hashlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from reviewqueue_client.bridging import Bridge
from reviewqueue_client.errors import NotFound
from reviewqueue_client.mempill import beliefs
from reviewqueue_client.mempill.engine import Engine, Line, Row
from reviewqueue_client.mempill.notes import Note, Notes
from reviewqueue_client.mempill.outcomes import Ledger
from reviewqueue_client.protocol import Json, encode, locate

logger = logging.getLogger("reviewqueue_client")

# A claim can change a line without queueing a row, and mempill does not say which line that was.
# So after any write, all lines are read again, for this many seconds a pass.
REREAD = 0.05


@dataclass(frozen=True)
class _Reading:
    line: Line
    listed: dict[Row, Json] = field(repr=False)
    history: list[Json] = field(repr=False)
    belief: Json = field(repr=False)

    @property
    def digest(self) -> bytes:
        handles = [row.handle_id for row in self.listed]
        return hashlib.sha256(encode([handles, self.history, self.belief])).digest()


@dataclass(frozen=True)
class _Offer:
    """A line's open rows, a note for each, and what the reviewer should know of the line."""

    rows: list[Json] = field(repr=False)
    notes: list[Note]
    context: Json = field(repr=False)

    def in_full(self) -> list[Json]:
        # The last row is the one that is sure to be in the line's pending item, if it has one.
        return [*self.rows[:-1], {**self.rows[-1], "line": self.context}]

    def in_brief(self) -> list[Json]:
        context: Json = {**self.context, "history": [], "belief": None}
        return [{**row, "line": context} for row in self.rows]


class Mirror:
    """Knows what the server has been told. A new one tells it everything again, harmlessly."""

    def __init__(self, bridge: Bridge) -> None:
        self.bridge = bridge
        self.refused = 0
        self.is_new = True
        self._sent: dict[Line, tuple[list[Row], bytes]] = {}
        self._stale: dict[Line, None] = {}  # a set, longest waiting first

    @property
    def behind(self) -> bool:
        return bool(self._stale)

    def doubt_every_line(self) -> None:
        self._stale |= dict.fromkeys(self._sent)

    def resend(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self._sent.pop(line, None)

    def update(self, engine: Engine, notes: Notes) -> None:
        listed = {Row.of(row): row for row in engine.pending()}
        lines: defaultdict[Line, dict[Row, Json]] = defaultdict(dict)
        for row, fields in listed.items():
            lines[row.line][row] = fields
        self._sent = {line: sent for line, sent in self._sent.items() if line in lines}
        self._stale = {line: None for line in self._stale if line in lines}

        readings = [
            _Reading(line, lines[line], engine.history(line), engine.belief(line))
            for line in self._choose(lines)
        ]
        news = {
            reading.line: (list(reading.listed), reading.digest)
            for reading in readings
            if (list(reading.listed), reading.digest) != self._sent.get(reading.line)
        }
        changed = [reading for reading in readings if reading.line in news]

        suspects = [row for reading in changed for row in reading.listed]
        ended = self._close(engine, notes, suspects, {row.handle_id for row in listed})
        offers = [self._offer(reading, ended, engine, notes) for reading in changed]
        self._post([offer for offer in offers if offer], notes)
        self.refused = sum(note.refused for note in notes.by_handle.values())
        self._sent |= news
        self.is_new = False
        for reading in readings:
            self._stale.pop(reading.line, None)

    def _choose(self, lines: dict[Line, dict[Row, Json]]) -> Iterator[Line]:
        """Yield each line whose rows have changed, then stale lines while there is time."""
        urgent = {
            line: None
            for line, rows in lines.items()
            if line not in self._sent or self._sent[line][0] != list(rows)
        }
        yield from urgent
        deadline = time.monotonic() + REREAD
        for line in self._stale:
            if line not in urgent:
                yield line
                if time.monotonic() > deadline:
                    return

    def _close(
        self, engine: Engine, notes: Notes, suspects: list[Row], listed: set[str]
    ) -> set[str]:
        """Report and return the handles that have left the engine's queue, or only seem in it."""
        noted = {handle: note for handle, note in notes.by_handle.items() if not note.closed}
        gone = [note.row for handle, note in noted.items() if handle not in listed]
        ledger = Ledger(engine, [*gone, *suspects])
        found = {row.handle_id: end for row in (*gone, *suspects) if (end := ledger.outcome(row))}
        ended = {row.handle_id: "missing" for row in gone} | found
        handles = [handle for handle in ended if handle in noted]
        results = self.bridge.post(
            "/bridges/outcomes",
            ({"kind": "adjudication", "id": h, "outcome": ended[h]} for h in handles),
        )
        needed = {
            handle
            for handle, result in zip(handles, results, strict=True)
            if result["outcome"] == "exists" and self._may_be_delivered(handle)
        }
        notes.keep(replace(noted[handle], closed=True) for handle in needed)
        notes.forget(set(handles) - needed)
        return set(ended)

    def _may_be_delivered(self, handle: str) -> bool:
        path, params = locate("adjudications", handle)
        try:
            row = self.bridge.connection.request(
                "GET", path, params={**params, "tenant_id": self.bridge.tenant_id}
            )
        except NotFound:
            return False
        return row["delivery"] in {"waiting", "failed"}

    def _offer(
        self, reading: _Reading, ended: set[str], engine: Engine, notes: Notes
    ) -> _Offer | None:
        rows = [row for row in reading.listed if row.handle_id not in ended]
        if not rows:
            return None
        challengers = {row.challenger for row in rows}
        standing = beliefs.standing(reading.belief, rows[0].incumbent, challengers)
        to_beat = standing["claim_ref"] if standing else rows[0].incumbent
        origin = {"bridge": self.bridge.name, "source": notes.source}
        context = {
            "history": reading.history,
            "belief": reading.belief,
            "standing": standing,
            "can_supersede": engine.can_supersede,
        }
        ballots = (beliefs.same_value(reading.history, [to_beat, row.challenger]) for row in rows)
        return _Offer(
            [reading.listed[row] | origin for row in rows],
            [Note(row, frozenset(ballot)) for row, ballot in zip(rows, ballots, strict=True)],
            context,
        )

    def _post(self, offers: Sequence[_Offer], notes: Notes) -> None:
        offered = [note for offer in offers for note in offer.notes]
        # Noted first, because a verdict can come back to a bridge that was killed while posting.
        notes.keep(note for note in offered if note.row.handle_id not in notes.by_handle)
        results = self._send([offer.in_full() for offer in offers])
        # One value that the server cannot store must not keep the rest of its line from review.
        results |= self._send(
            [offer.in_brief() for offer in offers if results[offer.rows[-1]["handle_id"]]["error"]]
        )
        refusals = self.bridge.follow_up("adjudication", results, tenants={})
        revised = []
        for note in offered:
            handle = note.row.handle_id
            if handle in refusals:
                logger.warning("The server refused conflict %s: %s", handle, refusals[handle])
                revised.append(replace(note, refused=True))
            elif results[handle]["status"] == "pending":
                # A decided row keeps the ballot that it was decided on.
                revised.append(note)
        notes.keep(revised)

    def _send(self, groups: Sequence[list[Json]]) -> dict[str, Json]:
        """Post lines, and give the result for each handle."""
        results = self.bridge.post_groups("/adjudications/batch", groups)
        handles = (row["handle_id"] for group in groups for row in group)
        return dict(zip(handles, results, strict=True))
