"""All that has happened to an item, as an auditor may see it."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import QuerySet

from reviewqueue.models import EventType, Item, LedgerEntry, Note

MOST_READS = 200  # a program can read an item any number of times


@dataclass(frozen=True)
class Typed:
    text: str = field(repr=False)
    metadata: list[tuple[str, str]] = field(repr=False)


@dataclass(frozen=True)
class Moment:
    at: datetime
    entry: LedgerEntry | None  # None for a comment, which is not in the ledger
    note: Typed | None  # None where it is hidden
    author: str = ""


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    has_earlier_reads: bool


def readable(notes: QuerySet[Note], by: str) -> dict[int, Typed]:
    """Those that their tenant lets auditors read, by one of their columns."""
    allowed = notes.filter(item__tenant__auditors_read_notes=True)
    rows = allowed.values_list(by, "text", "metadata")
    return {key: Typed(text, list(metadata.items())) for key, text, metadata in rows}


def of(item: Item) -> Timeline:
    reads = list(item.ledger.filter(action=EventType.READ).order_by("-pk")[: MOST_READS + 1])
    entries = [*item.ledger.exclude(action=EventType.READ), *reads[:MOST_READS]]
    comments = item.notes.filter(entry=None)
    by_entry, by_pk = readable(item.notes.exclude(entry=None), "entry"), readable(comments, "pk")
    moments = [Moment(entry.at, entry, by_entry.get(entry.pk)) for entry in entries]
    for pk, at, author in comments.values_list("pk", "created_at", "author"):
        moments.append(Moment(at, None, by_pk.get(pk), author))
    moments.sort(key=lambda each: (each.at, each.entry.sequence if each.entry else 0))
    return Timeline(moments, len(reads) > MOST_READS)
