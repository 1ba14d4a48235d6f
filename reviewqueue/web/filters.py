"""The inbox's filters, which live in its URL."""

from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from reviewqueue.domain.team.access import Access
from reviewqueue.models import Delivery, ItemQuerySet, Kind, Line, Priority, Status, Tenant

_SETTLED_SINCE = Line.objects.filter(
    key=OuterRef("line__key"),
    item__gt=OuterRef("pk"),
    item__status__in=[Status.AFFIRMED, Status.DENIED],
)

# The inbox's tabs. Each is a value of `status`, as the items' own statuses are.
VIEWS = {
    "pending": ("Pending", Q(status=Status.PENDING)),
    "uncollected": ("Not collected", Q(status=Status.APPROVED)),
    "failed": ("Failed", Q(delivery=Delivery.FAILED)),
    "contested": (
        "Contested",
        Q(
            ~Exists(_SETTLED_SINCE),
            kind=Kind.ADJUDICATION,
            status__in=[Status.ABSTAINED, Status.EXPIRED, Status.WITHDRAWN],
        ),
    ),
    "all": ("All", Q()),
}
# Contested lines go by arrival: by last change, every item would be read to find the few.
ORDERINGS = {"pending": ItemQuerySet.QUEUE_ORDER, "contested": ("-created_at", "-id")}
_STATUSES = {name: label for name, (label, _) in VIEWS.items()} | dict(Status.choices)


class InboxFilters(forms.Form):
    status = forms.ChoiceField(choices=list(_STATUSES.items()), required=False)
    kind = forms.ChoiceField(choices=[("", "Any"), *Kind.choices], required=False)
    priority = forms.ChoiceField(
        choices=[("", "Any"), *((each.slug, each.label) for each in reversed(Priority))],
        required=False,
    )
    source = forms.CharField(required=False, max_length=200)
    agent = forms.CharField(required=False, max_length=200)
    assignee = forms.CharField(required=False, max_length=200)
    escalated = forms.BooleanField(required=False)
    late = forms.BooleanField(required=False, label="Past target")
    q = forms.CharField(required=False, max_length=500)

    def __init__(self, access: Access, data: Any) -> None:
        data = data.copy()
        data["status"] = data.get("status") or ("all" if data.get("q") else "pending")
        super().__init__(data)
        self.tenant = access.tenant
        if access.member is None:  # these match private text, so they could be used to probe it
            del self.fields["q"], self.fields["agent"]

    @property
    def narrowed(self) -> bool:
        return any(self.data.get(name) for name in self.fields if name not in {"status", "q"})

    @property
    def worth_polling(self) -> bool:
        """A filter on the whole history can be slow, and its result seldom changes."""
        return self.is_valid() and (self.data["status"] == "pending" or not self.narrowed)

    def items(self) -> ItemQuerySet:
        data = self.cleaned_data
        status = data["status"]
        items = self.tenant.items.filter(VIEWS[status][1] if status in VIEWS else Q(status=status))
        exact = {
            "kind": data["kind"],
            "source_kind": data["source"],
            "line__agent_id": data.get("agent"),
            "assignee__username": data["assignee"],
            "escalated": data["escalated"],
        }
        items = items.filter(**{lookup: value for lookup, value in exact.items() if value})
        if data["priority"]:
            items = items.filter(priority=Priority[data["priority"].upper()])
        if data["late"]:
            items = items.pending().filter(_past_target(self.tenant))
        return items.order_by(*ORDERINGS.get(status, ("-updated_at", "-id")))


def _past_target(tenant: Tenant) -> Q:
    late = (
        Q(priority=priority, created_at__lt=timezone.now() - target)
        for priority in Priority
        if (target := tenant.response_target(priority))
    )
    return reduce(or_, late, Q(pk__in=[]))
