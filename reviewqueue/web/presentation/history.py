"""What has happened to an item, as sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import QuerySet

from reviewqueue.models import Action, ActorType, EventType, Item, LedgerEntry, Note
from reviewqueue.models.prepared import Prepared
from reviewqueue.web.presentation import diffs

# Who has read an item is for the audit trail, not for its page.
UNLISTED = (EventType.VIEWED, EventType.READ)


@dataclass(frozen=True)
class Happening:
    at: datetime
    who: str
    what: str
    how: str = ""
    reason: str = ""
    pairs: Sequence[tuple[str, str]] = ()  # its metadata
    edit: str = ""  # a diff, as HTML
    withheld: bool = False  # something was typed that this reader may not see


def of(item: Item, *, with_notes: bool, with_text: bool = False) -> list[Happening]:
    notes = _notes.objects(item) if with_notes else []
    by_entry = {note.entry_id: note for note in notes}
    entries = _entries.objects(item)
    happenings = [_from_entry(entry, by_entry.get(entry.pk)) for entry in entries]
    edits = [index for index, entry in enumerate(entries) if entry.action == Action.EDIT]
    if edits and with_text:
        diff = diffs.inline(item.case.candidate_text, item.case.text)
        happenings[edits[-1]] = replace(happenings[edits[-1]], edit=diff)
    happenings += [
        Happening(note.created_at, note.author, "commented", reason=note.text)
        for note in notes
        if note.entry_id is None
    ]
    return sorted(happenings, key=lambda each: each.at)


@Prepared
def _entries(item: Item) -> QuerySet[LedgerEntry]:
    return LedgerEntry.objects.filter(item=item).exclude(action__in=UNLISTED).order_by("sequence")


@Prepared
def _notes(item: Item) -> QuerySet[Note]:
    return Note.objects.filter(item=item)


def _from_entry(entry: LedgerEntry, note: Note | None) -> Happening:
    return Happening(
        at=entry.at,
        who=entry.actor,
        what=_what(entry),
        how=_how(entry),
        reason=entry.reason or (note.text if note else ""),
        pairs=list(note.metadata.items()) if note else (),
        withheld=bool(entry.note_digest) and note is None,
    )


def _what(entry: LedgerEntry) -> str:
    label, detail = entry.get_action_display(), entry.detail
    if entry.action == Action.VOTE:
        return f"{Action(detail['choice']).label}, as one vote"
    if entry.action == EventType.ASSIGNED:
        return f"{label} to {detail['to'] or 'everyone'}"
    if entry.release_id:
        return f"{label} as {entry.release_id}"
    return f"{label}: {detail['outcome'].replace('_', ' ')}" if "outcome" in detail else label


def _how(entry: LedgerEntry) -> str:
    if entry.actor_type == ActorType.TOKEN:
        return f"asserted by the token {entry.via}"
    return "imported" if entry.actor_type == ActorType.IMPORTED else ""
