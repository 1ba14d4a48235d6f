"""All that has happened to an item, as an auditor may see it."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from reviewqueue.models import EventType, Item, LedgerEntry, Note

MOST_READS = 200  # a program can read an item any number of times


@dataclass(frozen=True)
class Moment:
    at: datetime
    entry: LedgerEntry | None  # None for a comment, which is not in the ledger
    note: Note | None  # None where it is hidden
    author: str = ""


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    has_earlier_reads: bool


def readable(notes: QuerySet[Note]) -> QuerySet[Note]:
    return notes.filter(item__tenant__auditors_read_notes=True)


def of(item: Item) -> Timeline:
    reads = list(item.ledger.filter(action=EventType.READ).order_by("-pk")[: MOST_READS + 1])
    entries = [*item.ledger.exclude(action=EventType.READ), *reads[:MOST_READS]]
    notes = {note.pk: note for note in readable(item.notes.all())}
    by_entry = {note.entry_id: note for note in notes.values()}
    moments = [Moment(entry.at, entry, by_entry.get(entry.pk)) for entry in entries]
    comments = item.notes.filter(entry=None).values_list("pk", "created_at", "author")
    moments += [Moment(at, None, notes.get(pk), author) for pk, at, author in comments]
    moments.sort(key=lambda each: (each.at, each.entry.sequence if each.entry else 0))
    return Timeline(moments, len(reads) > MOST_READS)
