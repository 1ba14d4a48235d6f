"""The audit trail as files. They hold what auditors may read, and never a tenant's text."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from django.db.models import Max, Min, QuerySet

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.audit import checkpoints, formats, walking
from reviewqueue.domain.audit.checkpoints import Checkpoint
from reviewqueue.domain.audit.formats import File, Format, Record
from reviewqueue.domain.periods import Period
from reviewqueue.models import Action, EventType, LedgerEntry, Tenant

BATCH = 2000
VERSION = 1  # of the hash format, which docs/auditing.md describes

ENTRY_COLUMNS = ("at", *ledger.HASHED_FIELDS, "hash")


def of_the_chain(tenant: Tenant, period: Period, format: Format, *, by: Actor) -> File:
    """An unbroken stretch of the chain, from the period's first entry to its last."""
    first, last = stretch(tenant, period)
    opening, closing = checkpoints.at(tenant, first - 1), checkpoints.at(tenant, last)
    record(tenant, "chain", period, by=by, entries=last - first + 1)
    entries, stem = _in_batches(tenant, first, last, BATCH), f"{tenant.slug}-audit"
    batches = (records(each.order_by("sequence"), ENTRY_COLUMNS) for each in entries)
    if format == Format.CSV:
        columns = ("tenant", *ENTRY_COLUMNS[:-1], "previous_hash", "hash")
        return formats.as_csv(stem, columns, _linked(batches, opening))
    header = {"opening": opening.as_json(), "format": VERSION, **period.as_json()}
    return formats.as_jsonl(stem, chain([[header]], batches, [[{"closing": closing.as_json()}]]))


def record(tenant: Tenant, what: str, period: Period, *, by: Actor, **detail: Any) -> None:
    """Before the first byte, so that a download that is cut short is on the record too."""
    ledger.record(tenant, EventType.EXPORTED, by, None, what=what, **detail | period.as_json())


def records(rows: QuerySet[Any], columns: Sequence[str]) -> list[Record]:
    return [row._asdict() for row in walking.rows(rows, *columns, at_a_time=BATCH)]


def stretch(tenant: Tenant, period: Period) -> tuple[int, int]:
    """The period's first and last sequence. Imports keep their times, so others may lie between."""
    newest, _ = ledger.head(tenant)
    if period == Period():
        return 1, newest
    # Naming every action lets the index find the times.
    inside = tenant.ledger.filter(
        period.covering("at"), action__in=Action.values + EventType.values
    )
    ends = inside.aggregate(first=Min("sequence"), last=Max("sequence"))
    return (ends["first"], ends["last"]) if ends["first"] else (newest + 1, newest)


def _in_batches(
    tenant: Tenant, first: int, last: int, size: int
) -> Iterator[QuerySet[LedgerEntry]]:
    for start in range(first, last + 1, size):
        yield tenant.ledger.filter(sequence__range=(start, min(start + size - 1, last)))


def _linked(batches: Iterator[list[Record]], opening: Checkpoint) -> Iterator[list[Record]]:
    """A table has no room for a first and last line, so each row names the hash before it."""
    previous = opening.hash
    for batch in batches:
        for each in batch:
            each["tenant"], each["previous_hash"], previous = opening.tenant, previous, each["hash"]
        yield batch
