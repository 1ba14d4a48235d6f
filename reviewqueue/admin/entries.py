from typing import Any

from reviewqueue.admin import timelines
from reviewqueue.admin.base import AuditAdmin
from reviewqueue.admin.filters import EntryFilters
from reviewqueue.domain import ledger
from reviewqueue.domain.audit import exporting
from reviewqueue.models import Action, EventType, LedgerEntry, Note


class EntryAdmin(AuditAdmin):
    filters = EntryFilters
    exported = exporting.ENTRY_COLUMNS
    change_list_template = "admin/entries.html"
    change_form_template = "admin/entry.html"

    def details(self, row: LedgerEntry) -> dict[str, Any]:
        return {
            "entry": row,
            "note": timelines.readable(Note.objects.filter(entry=row), "entry").get(row.pk),
            "timestamp": ledger.timestamp(row.at),
            "previous_hash": ledger.hash_at(row.tenant, row.sequence - 1),
        }


class DecisionAdmin(EntryAdmin):
    choices = [(each.value, each.label) for each in Action]


class EventAdmin(EntryAdmin):
    choices = [(each.value, each.label) for each in EventType]
