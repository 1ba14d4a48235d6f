"""Whether items are what the ledger says they should be: status, text, notes and verdicts.

Rows are read as named tuples, because making a million model instances takes half a minute.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import F, QuerySet

from reviewqueue.domain import digests, erasable, lines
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

Row = Any
Problems = Iterator[tuple[int, str]]

IN_MEMORY = 20  # rows that can each hold megabytes

ITEM = ("id", "kind", "public_id", "status", "release_id", "erased_at", "salt", "digest")
ENTRY = ("item_id", "id", "is_event", "action", "kind", "public_id", "content_digest")


def bad_items(tenant: Tenant, first: int, last: int) -> Problems:
    batch = tenant.items.filter(pk__range=(first, last))
    items = {item.id: item for item in _rows(batch, *ITEM)}
    history = LedgerEntry.objects.filter(item__in=batch)
    entries = _by_item(_rows(history.order_by("sequence"), *ENTRY, "release_id"))
    for item in items.values():
        if problem := _history_problem(item, entries[item.id]):
            yield item.id, problem
    whole = batch.filter(erased_at=None)
    yield from _bad_cases(whole.filter(kind=Kind.CASE))
    yield from _bad_notes(whole)
    if any(item.kind != Kind.CASE for item in items.values()):
        yield from _bad_lines(whole.exclude(kind=Kind.CASE))
        yield from _bad_verdicts(batch, items)
    if any(item.erased_at for item in items.values()):
        for pk in erasable.leftovers(batch.exclude(erased_at=None)):
            yield pk, "was erased, yet holds content"


def _history_problem(item: Row, entries: list[Row]) -> str:
    status, release_id, digest, erased = Status.PENDING, "", item.digest, False
    for entry in entries:
        if (entry.kind, entry.public_id) != (item.kind, item.public_id):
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
        return "is marked as erased, or not, against what the ledger says"
    if item.digest != digest or _changed_unedited(item, entries):
        return "holds content other than what the ledger records"
    return ""


def _changed_unedited(item: Row, entries: list[Row]) -> bool:
    """A line grows as challengers arrive, but a case stays as first seen until it is edited."""
    if item.kind != Kind.CASE or all(entry.content_digest == item.digest for entry in entries):
        return False
    return all(entry.action != Action.EDIT for entry in entries)


def _bad_cases(items: QuerySet[Item]) -> Problems:
    content = {name: F(f"case__{name}") for name in erasable.CASE}
    for case in _rows(
        items.annotate(**content), "id", "salt", "digest", *digests.OF_AN_ITEM, *content
    ):
        if digests.of_case(case, case) != case.digest:
            yield case.id, "holds text that does not match its digest"


def _bad_lines(items: QuerySet[Item]) -> Problems:
    rows = Adjudication.objects.filter(item__in=items).annotate(salt=F("item__salt")).order_by()
    values = ("handle_id", "incumbent_value", "challenger_value", "payload", "salt", "digest")
    found = defaultdict(list)
    for row in _rows(rows, "item_id", "incumbent_ref", "challenger_ref", *values):
        refs = [dig_id(row.payload, side, "claim_ref") for side in ("incumbent", "challenger")]
        if digests.of_row(row, row) != row.digest or refs != [
            row.incumbent_ref,
            row.challenger_ref,
        ]:
            yield row.item_id, f"has a row, {row.handle_id!r}, that does not match its digest"
        found[row.item_id].append(row.digest)
    names = ("agent_id", "subject", "predicate", "standing", "standing_ref")
    content = {name: F(f"line__{name}") for name in names}
    for line in _rows(items.annotate(**content), "id", "salt", "digest", *content):
        same_ref = line.standing_ref == dig_id(line.standing, "claim_ref")
        if digests.of_line(line, line, found[line.id]) != line.digest or not same_ref:
            yield line.id, "holds a conflict that does not match its digest"


def _bad_verdicts(batch: QuerySet[Item], items: dict[int, Row]) -> Problems:
    picks = LedgerEntry.objects.filter(item__in=batch, action=Action.CHALLENGER)
    winners = {pk: detail["winner"] for pk, detail in picks.values_list("item", "detail")}
    columns = ("handle_id", "incumbent_ref", "challenger_ref", "verdict", "settled_elsewhere")
    stored = _rows(Adjudication.objects.filter(item__in=batch), "item_id", "pk", *columns)
    for pk, rows in _by_item(stored).items():
        status, still_open = items[pk].status, [row for row in rows if not row.settled_elsewhere]
        winner = next((row for row in still_open if row.handle_id == winners.get(pk)), None)
        due = {} if status == Status.PENDING else lines.verdicts(still_open, status, winner)
        for row in rows:
            lost_its_win = row.handle_id == winners.get(pk) and winner is None
            if row.verdict != due.get(row.pk, "") or lost_its_win:
                yield pk, f"has a row, {row.handle_id!r}, whose verdict is not the one decided"


def _bad_notes(items: QuerySet[Item]) -> Problems:
    noted = LedgerEntry.objects.filter(item__in=items).exclude(note_digest="")
    due = {
        (each.item_id, each.id): each.note_digest
        for each in _rows(noted, "item_id", "id", "note_digest")
    }
    notes = Note.objects.filter(item__in=items).exclude(entry=None).annotate(salt=F("item__salt"))
    for note in _rows(notes, "item_id", "entry_id", "salt", "text", "metadata"):
        if due.pop((note.item_id, note.entry_id), None) != digests.of_note(
            note, note.text, note.metadata
        ):
            yield note.item_id, "has a note that does not match its digest"
    for pk, _ in due:
        yield pk, "has lost a note"


def _rows(rows: QuerySet[Any], *columns: str) -> Iterator[Row]:
    return rows.values_list(*columns, named=True).iterator(IN_MEMORY)


def _by_item(rows: Iterator[Row]) -> dict[int, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.item_id].append(row)
    return grouped
