from typing import Any, ClassVar

from django.db.models import QuerySet

from reviewqueue.admin import timelines
from reviewqueue.admin.base import AuditAdmin
from reviewqueue.admin.filters import Choices, ItemFilters
from reviewqueue.domain import digests
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Item, Kind, Status

ROW_FIELDS = ("handle_id", "queued_at", "verdict", "settled_elsewhere")  # the rest is private


class ItemAdmin(AuditAdmin):
    kind: ClassVar[Kind]

    filters = ItemFilters
    exported = (
        "public_id",
        "status",
        "priority",
        "producer",
        "created_at",
        "updated_at",
        "erased_at",
        *digests.OF_AN_ITEM,
        "release_id",
        "delivery",
        "digest",
    )
    change_list_template = "admin/items.html"
    change_form_template = "admin/item.html"

    def all_rows(self) -> QuerySet[Any]:
        return super().all_rows().filter(kind=self.kind)

    def details(self, row: Item) -> dict[str, Any]:
        rows = row.adjudications.values(*ROW_FIELDS)
        return {"item": row, "adjudications": rows, "timeline": timelines.of(row)}


def _statuses(kind: Kind) -> Choices:
    reached = {each.target for each in TRANSITIONS.values() if kind in each.kinds}
    return [(status.value, status.label) for status in Status if status in reached]


class CaseAdmin(ItemAdmin):
    kind = Kind.CASE
    choices = _statuses(kind)


class AdjudicationAdmin(ItemAdmin):
    kind = Kind.ADJUDICATION
    choices = _statuses(kind)
