"""The inbox's filters, which live in its URL."""

from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from reviewqueue.domain import listing
from reviewqueue.domain.team.access import Access
from reviewqueue.models import Delivery, ItemQuerySet, Kind, Line, Priority, Status, Tenant, User
from reviewqueue.models.ranges import Ranges

# The inbox's tabs. Each is a value of `status`, as the items' own statuses are.
VIEWS = {
    "pending": ("Pending", Q(status=Status.PENDING)),
    "uncollected": ("Not collected", Q(status=Status.APPROVED)),
    "failed": ("Failed", Q(delivery=Delivery.FAILED)),
    "contested": ("Contested", Q(contested_at__isnull=False)),
    "all": ("All", Q()),
}
_COVERS = {"uncollected": [Status.APPROVED], "all": Status.values}
_STATUSES = {name: label for name, (label, _) in VIEWS.items()} | dict(Status.choices)


class InboxFilters(forms.Form):
    status = forms.ChoiceField(choices=list(_STATUSES.items()), required=False)
    kind = forms.ChoiceField(choices=[("", "Any"), *Kind.choices], required=False)
    priority = forms.TypedChoiceField(
        choices=[("", "Any"), *((each.slug, each.label) for each in reversed(Priority))],
        coerce=lambda slug: Priority[slug.upper()],
        empty_value=None,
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
            "escalated": data["escalated"],
        }
        items = items.filter(**{lookup: value for lookup, value in exact.items() if value})
        if agent := data.get("agent"):
            its_line = Line.objects.filter(pk=OuterRef("pk"), agent_id=agent)
            items = items.filter(Exists(its_line), kind=Kind.ADJUDICATION)
        if name := data["assignee"]:  # by key, since a planner cannot tell how rare a name is
            items = items.filter(assignee__in=list(User.objects.filter(username=name)))
        if data["priority"] is not None:
            items = items.filter(priority=data["priority"])
        if data["late"]:
            items = items.filter(_past_target(self.tenant))
        if self._only_pending:
            return items.pending().in_queue_order()
        return items.order_by(*listing.BY_CHANGE)

    def ranges(self) -> Ranges:
        """Where in an index to look for `items`."""
        data = self.cleaned_data
        status, agent = data["status"], data.get("agent")
        if agent and (pks := listing.few(Line.objects.filter(agent_id=agent))) is not None:
            return {"pk": pks}
        if self._only_pending or status in {"failed", "contested"}:
            return {}  # each has an index in its own order
        kind = Kind.ADJUDICATION if agent else data["kind"]
        return listing.by_change(
            status=_COVERS.get(status, [status]),
            kind=[kind] if kind else None,
            priority=None if data["priority"] is None else [data["priority"]],
        )

    @property
    def _only_pending(self) -> bool:
        data = self.cleaned_data
        return data["status"] == "pending" or any(map(data.get, ("assignee", "escalated", "late")))


def _past_target(tenant: Tenant) -> Q:
    late = (
        Q(priority=priority, created_at__lt=timezone.now() - target)
        for priority in Priority
        if (target := tenant.response_target(priority))
    )
    return reduce(or_, late, Q(pk__in=[]))
