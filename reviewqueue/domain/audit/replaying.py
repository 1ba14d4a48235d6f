"""Whether items are what the ledger says they should be: status, text, notes and verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.db.models import FilteredRelation, Q, QuerySet

from reviewqueue.domain import digests, lines
from reviewqueue.domain.audit import erasable, walking
from reviewqueue.domain.shapes import dig_id
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import (
    Action,
    EventType,
    Item,
    Kind,
    Status,
    Tenant,
)

Row = Any  # a named tuple that stands in for a model, or for an item and its content together
History = dict[int, list[Row]]
NoteDigests = dict[int, dict[int, str]]  # by item, then by entry
Problems = Iterator[tuple[int, str]]


def _joined(*names: str) -> tuple[str, ...]:
    return tuple(f"joined__{name}" for name in names)


ITEM = ("pk", "kind", "public_id", "status", "release_id", "erased_at", "salt", "digest")
CASE = (*digests.OF_AN_ITEM, *_joined(*erasable.CASE))
LINE = _joined("agent_id", "subject", "predicate", "standing", "standing_ref")
ROW = _joined(
    *("pk", "item", "handle_id", "incumbent_ref", "challenger_ref", "verdict", "settled_elsewhere"),
    *("incumbent_value", "challenger_value", "payload", "digest"),
)
NOTE = _joined("item", "entry", "text", "metadata")
ENTRY = _joined(
    *("pk", "tenant", "item", "is_event", "action", "kind", "public_id"),
    *("content_digest", "note_digest", "release_id", "detail"),
)


@dataclass(frozen=True)
class _Batch:
    tenant: Tenant
    first: int
    last: int

    @property
    def items(self) -> QuerySet[Item]:
        return self.tenant.items.filter(pk__range=(self.first, self.last))

    def joined_to(self, relation: str) -> QuerySet[Any]:
        """Unless the join repeats the range, PostgreSQL reads the other table whole, each batch."""
        inside = Q((f"{relation}__item__gte", self.first), (f"{relation}__item__lte", self.last))
        return self.items.alias(joined=FilteredRelation(relation, condition=inside))

    def related(self, relation: str) -> QuerySet[Any]:
        """As `joined_to`, without the items that have no such row."""
        return self.joined_to(relation).filter(joined__pk__isnull=False)


def bad_items(tenant: Tenant, first: int, last: int) -> Problems:
    batch = _Batch(tenant, first, last)
    history: History = defaultdict(list)
    entries = batch.related("ledger").order_by("pk", "joined__sequence")
    misfiled = set()
    noted: NoteDigests = defaultdict(dict)
    for entry in walking.rows(entries, *ENTRY, at_a_time=walking.SMALL_ROWS):
        history[entry.item].append(entry)
        if entry.tenant != tenant.id:
            misfiled.add(entry.item)
        if entry.note_digest:
            noted[entry.item][entry.pk] = entry.note_digest
    notes = _note_digests(batch)
    erased = False
    for item, content_problem in chain(_cases(batch), _lines(batch, history)):
        if item.pk in misfiled:
            yield item.pk, "has an entry that is not in its tenant's chain"
        elif problem := _history_problem(item, history[item.pk]) or content_problem:
            yield item.pk, problem
        elif item.erased_at:
            erased = True
        elif notes.get(item.pk) != noted.get(item.pk):
            yield item.pk, "has a note that was changed, added or removed"
    if erased:
        for pk in erasable.leftovers(batch.items.exclude(erased_at=None)):
            yield pk, "was erased, yet holds content"


def _history_problem(item: Row, entries: list[Row]) -> str:
    status, release_id, digest, erased = Status.PENDING, "", item.digest, False
    for entry in entries:
        if entry.kind != item.kind or entry.public_id != item.public_id:
            return "has another id or kind in the ledger"
        if entry.is_event:
            erased = erased or entry.action == EventType.ERASED
            continue
        transition = TRANSITIONS[entry.action]
        if status not in transition.sources or item.kind not in transition.kinds:
            return f"has a decision, {entry.action}, that cannot follow {status}"
        status, release_id, digest = transition.target, entry.release_id, entry.content_digest
    if item.status != status:
        return f"has the status {item.status!r}, but its decisions leave it {status}"
    if item.release_id != release_id:
        return "has another release id in the ledger"
    if erased != bool(item.erased_at):
        return f"is {'not ' if erased else ''}marked as erased, against what the ledger says"
    if item.digest != digest or _changed_unedited(item, entries):
        return "holds content other than what the ledger records"
    return ""


def _changed_unedited(item: Row, entries: list[Row]) -> bool:
    """A line grows as challengers arrive, but a case stays as first seen until it is edited."""
    if not entries or entries[0].content_digest == item.digest or item.kind != Kind.CASE:
        return False
    return all(entry.action != Action.EDIT for entry in entries)


def _cases(batch: _Batch) -> Iterator[tuple[Row, str]]:
    for case in walking.rows(batch.joined_to("case").filter(kind=Kind.CASE), *ITEM, *CASE):
        intact = case.erased_at or digests.of_case(case, case) == case.digest
        yield case, "" if intact else "holds text that does not match its digest"


def _lines(batch: _Batch, history: History) -> Iterator[tuple[Row, str]]:
    rows, altered = defaultdict(list), set()
    stored = batch.related("adjudications").order_by("pk", "joined__queued_at", "joined__pk")
    for row in walking.rows(stored, *ROW, "salt"):
        refs = [dig_id(row.payload, side, "claim_ref") for side in ("incumbent", "challenger")]
        same_refs = refs == [row.incumbent_ref, row.challenger_ref]
        if not same_refs or digests.of_row(row, row) != row.digest:
            altered.add(row.item)
        # Without the values, which a whole batch has no room for.
        rows[row.item].append(row._replace(incumbent_value="", challenger_value="", payload=""))
    for line in walking.rows(batch.joined_to("line").exclude(kind=Kind.CASE), *ITEM, *LINE):
        own = rows[line.pk]
        if not line.erased_at and (
            line.pk in altered
            or digests.of_line(line, line, (row.digest for row in own)) != line.digest
            or line.standing_ref != dig_id(line.standing, "claim_ref")
        ):
            yield line, "holds a conflict that does not match its digest"
        else:
            yield line, _verdict_problem(line, own, history[line.pk])


def _verdict_problem(line: Row, rows: list[Row], entries: list[Row]) -> str:
    still_open = [row for row in rows if not row.settled_elsewhere]
    chosen = {entry.detail["winner"] for entry in entries if entry.action == Action.CHALLENGER}
    winner = next((row for row in still_open if row.handle_id in chosen), None)
    if (
        bool(still_open) == (line.status == Status.SETTLED_ELSEWHERE)
        or (chosen and not winner)
        or _names_other_rows(entries, {row.handle_id for row in rows if row.settled_elsewhere})
    ):
        return "has a row that was wrongly taken off it, or put back"
    due = {} if line.status == Status.PENDING else lines.verdicts(still_open, line.status, winner)
    for row in rows:
        if row.verdict != due.get(row.pk, ""):
            return f"has a row, {row.handle_id!r}, whose verdict is not the one decided"
    return ""


def _names_other_rows(entries: list[Row], elsewhere: set[str]) -> bool:
    """An outcome that 0.1.0 recorded does not say which rows were settled elsewhere."""
    return any(
        set(each.detail.get("settled_elsewhere", elsewhere)) != elsewhere for each in entries
    )


def _note_digests(batch: _Batch) -> NoteDigests:
    """A comment has no entry, so the ledger cannot vouch for it."""
    found: NoteDigests = defaultdict(dict)
    notes = batch.joined_to("notes").filter(joined__entry__isnull=False)
    for note in walking.rows(notes, *NOTE, "salt"):
        found[note.item][note.entry] = digests.of_note(note, note.text, note.metadata)
    return found
