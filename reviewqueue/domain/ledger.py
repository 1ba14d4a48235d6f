"""Appending to a tenant's hash chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet

from reviewqueue.domain import digests
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.models import Action, EventType, Item, LedgerEntry, Note, Tenant
from reviewqueue.models.prepared import Prepared
from reviewqueue.models.writing import insert

GENESIS = "0" * 64

# An entry's hash covers the previous hash, the tenant's id, the time, then these in this order.
HASHED_FIELDS = (
    "sequence",
    "is_event",
    "action",
    "actor",
    "actor_type",
    "via",
    "item_id",
    "kind",
    "public_id",
    "version",
    "content_digest",
    "reason",
    "note_digest",
    "release_id",
    "detail",
    "key",
)
_hashed_values = attrgetter(*HASHED_FIELDS)


@dataclass(frozen=True)
class Draft:
    """An entry that is not chained yet, and the note that holds what was typed with it."""

    entry: LedgerEntry
    note: Note | None = None


def draft(
    tenant: Tenant,
    action: Action | EventType,
    by: Actor,
    item: Item | None = None,
    *,
    reason: str = "",
    metadata: dict[str, str] | None = None,
    **fields: Any,
) -> Draft:
    """Only a preset reason goes in the entry itself: anything typed must stay erasable."""
    entry = LedgerEntry(
        tenant=tenant,
        is_event=isinstance(action, EventType),
        action=action,
        actor=by.name,
        actor_type=by.type,
        via=by.via,
        **fields,
    )
    if item is None:
        return Draft(entry)
    entry.item, entry.kind, entry.public_id = item, item.kind, item.public_id
    entry.version, entry.content_digest = item.version, item.digest
    if reason in tenant.reason_presets:
        entry.reason, reason = reason, ""
    if not (reason or metadata):
        return Draft(entry)
    note = Note(item=item, author=by.name, text=reason, metadata=metadata or {})
    note.entry, note.created_at = entry, entry.at
    entry.note_digest = digests.of_note(item, note.text, note.metadata)
    return Draft(entry, note)


def append(tenant: Tenant, drafts: Sequence[Draft]) -> list[LedgerEntry]:
    """Chain the drafts on. The caller holds the tenant's lock, so sequence is commit order."""
    sequence, previous = head(tenant)
    for each in drafts:
        each.entry.sequence = sequence = sequence + 1
        each.entry.hash = previous = chain_hash(previous, tenant, each.entry)
    entries = [each.entry for each in drafts]
    insert(entries)
    insert([each.note for each in drafts if each.note])
    return entries


def record(
    tenant: Tenant,
    event: EventType,
    by: Actor,
    item: Item | None = None,
    *,
    note: str = "",
    **detail: Any,
) -> LedgerEntry:
    """Append one event. `detail` is kept for ever: ids, names, numbers and flags only."""
    with locked(tenant.pk) as tenant:
        return append(tenant, [draft(tenant, event, by, item, reason=note, detail=detail)])[0]


def head(tenant: Tenant) -> tuple[int, str]:
    """The sequence number and hash of the newest entry."""
    sequence, digest = next(iter(_newest.rows(tenant)), (0, GENESIS))
    return sequence, digest


@Prepared
def _newest(tenant: Tenant) -> QuerySet[LedgerEntry, tuple[int, str]]:
    entries = LedgerEntry.objects.filter(tenant=tenant).order_by("-sequence")
    return entries.values_list("sequence", "hash")[:1]


def chain_hash(previous: str, tenant: Tenant, entry: LedgerEntry) -> str:
    return digests.sha256(previous, tenant.public_id, timestamp(entry.at), *_hashed_values(entry))


def timestamp(at: datetime) -> str:
    """A time as it is hashed and exported."""
    return at.astimezone(UTC).isoformat(timespec="microseconds")


def hash_at(tenant: Tenant, sequence: int) -> str | None:
    """What the chain's hash was after that many entries."""
    stored = tenant.ledger.filter(sequence=sequence).values_list("hash", flat=True)
    return stored.first() if sequence else GENESIS


def reason_of(entry: LedgerEntry) -> tuple[str, dict[str, str]]:
    """An entry's reason and metadata, wherever they are kept. This is private text."""
    note: Note | None = getattr(entry, "note", None) if entry.note_digest else None
    return (entry.reason or note.text, note.metadata) if note else (entry.reason, {})
