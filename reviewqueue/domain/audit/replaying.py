"""Whether items are what the ledger says they should be: status, text, notes and verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from reviewqueue.domain import digests, lines
from reviewqueue.domain.audit import erasable, walking
from reviewqueue.domain.shapes import dig_id
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import (
    Action,
    Adjudication,
    EventType,
    Item,
    Kind,
    LedgerEntry,
    Note,
    Status,
    Tenant,
)

Row = Any  # a named tuple that stands in for a model, or for an item and its content together
History = dict[int, list[Row]]
NoteDigests = dict[int, dict[int, str]]  # by item, then by entry
Problems = Iterator[tuple[int, str]]

ITEM = ("pk", "kind", "public_id", "status", "release_id", "erased_at", "salt", "digest")
CASE = (*digests.OF_AN_ITEM, *(f"case__{name}" for name in erasable.CASE))
LINE = tuple(f"line__{n}" for n in ("agent_id", "subject", "predicate", "standing", "standing_ref"))
ROW = ("pk", "item", "handle_id", "incumbent_ref", "challenger_ref", "verdict", "settled_elsewhere")
ROW_CONTENT = ("incumbent_value", "challenger_value", "payload", "digest", "item__salt")
ENTRY = (
    *("pk", "tenant", "item", "is_event", "action", "kind", "public_id"),
    *("content_digest", "note_digest", "release_id", "detail"),
)


def bad_items(tenant: Tenant, first: int, last: int) -> Problems:
    batch = tenant.items.filter(pk__range=(first, last))
    history: History = defaultdict(list)
    entries = LedgerEntry.objects.filter(item__in=batch).order_by("sequence")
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
        for pk in erasable.leftovers(batch.exclude(erased_at=None)):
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


def _cases(batch: QuerySet[Item]) -> Iterator[tuple[Row, str]]:
    for case in walking.rows(batch.filter(kind=Kind.CASE), *ITEM, *CASE):
        intact = case.erased_at or digests.of_case(case, case) == case.digest
        yield case, "" if intact else "holds text that does not match its digest"


def _lines(batch: QuerySet[Item], history: History) -> Iterator[tuple[Row, str]]:
    items = batch.exclude(kind=Kind.CASE)
    rows, altered = defaultdict(list), set()
    stored = Adjudication.objects.filter(item__in=items)
    for row in walking.rows(stored, *ROW, *ROW_CONTENT):
        refs = [dig_id(row.payload, side, "claim_ref") for side in ("incumbent", "challenger")]
        same_refs = refs == [row.incumbent_ref, row.challenger_ref]
        if not same_refs or digests.of_row(row, row) != row.digest:
            altered.add(row.item)
        # Without the values, which a whole batch has no room for.
        rows[row.item].append(row._replace(incumbent_value="", challenger_value="", payload=""))
    for line in walking.rows(items, *ITEM, *LINE):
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
    if bool(still_open) == (line.status == Status.SETTLED_ELSEWHERE) or (chosen and not winner):
        return "has a row that was wrongly taken off it, or put back"
    due = {} if line.status == Status.PENDING else lines.verdicts(still_open, line.status, winner)
    for row in rows:
        if row.verdict != due.get(row.pk, ""):
            return f"has a row, {row.handle_id!r}, whose verdict is not the one decided"
    return ""


def _note_digests(batch: QuerySet[Item]) -> NoteDigests:
    """A comment has no entry, so the ledger cannot vouch for it."""
    found: NoteDigests = defaultdict(dict)
    notes = Note.objects.filter(item__in=batch).exclude(entry=None)
    for note in walking.rows(notes, "item", "entry", "item__salt", "text", "metadata"):
        found[note.item][note.entry] = digests.of_note(note, note.text, note.metadata)
    return found
