"""All that an admin list's URL may say. Django's own lookups could probe any related table."""

from collections.abc import Sequence
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict

from reviewqueue.admin.selections import Position, Selection
from reviewqueue.domain.audit.formats import Format
from reviewqueue.models import ActorType, Adjudication, Item, Tenant
from reviewqueue.models.fields import ID_LENGTH
from reviewqueue.web.periods import HiddenTimeField, PeriodForm

Choices = Sequence[tuple[str, str]]
ANY = ("", "Any")


class Filters(PeriodForm):
    time: ClassVar[str]  # the column that orders the list
    split: ClassVar[str]  # the column that follows the tenant in its indexes
    item: ClassVar[str]  # the column that names a row's item
    exact: ClassVar[Sequence[str]] = ()

    q = forms.CharField(label="Id, request id or release id", required=False, max_length=ID_LENGTH)
    tenant = forms.ModelChoiceField(
        Tenant.objects.none(), to_field_name="slug", empty_label="Any", required=False
    )
    before = HiddenTimeField(required=False)
    before_id = forms.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, widget=forms.HiddenInput
    )
    format = forms.ChoiceField(choices=Format.choices, required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, tenants: QuerySet[Tenant], choices: Choices) -> None:
        super().__init__(data)
        self.tenants, self.choices = tenants, choices
        self.fields["tenant"].queryset = tenants.order_by("name")  # type: ignore[attr-defined]
        self.fields[self.split] = forms.ChoiceField(choices=[ANY, *choices], required=False)
        self.order_fields(["q", "tenant", self.split, *self.exact])

    def clean(self) -> None:
        super().clean()
        if set(self.data) - set(self.fields):
            raise ValidationError("This address has a filter that the audit trail does not offer.")

    @property
    def position(self) -> Position | None:
        at, pk = self.cleaned_data["before"], self.cleaned_data["before_id"]
        return Position(at, pk) if at and pk else None

    def select(self, rows: QuerySet[Any]) -> Selection:
        data = self.cleaned_data
        tenants = self.tenants.filter(pk=data["tenant"].pk) if data["tenant"] else self.tenants
        wanted = {name: data[name] for name in self.exact if data[name]}
        rows = rows.filter(self.period.covering(self.time), **wanted)
        values = [value for value, _ in self.choices if data[self.split] in {"", value}]
        if not data["q"]:
            return Selection(rows, self.time, tenants, (self.split, values))
        found = {f"{self.item}__in": _items_named(data["q"], tenants), f"{self.split}__in": values}
        return Selection(rows.filter(**found), self.time, tenants, None)


class ItemFilters(Filters):
    time, split, item = "created_at", "status", "pk"


class EntryFilters(Filters):
    time, split, item = "at", "action", "item"
    exact = ("actor", "actor_type")

    actor = forms.CharField(required=False, max_length=ID_LENGTH)
    actor_type = forms.ChoiceField(
        label="Known as", choices=[ANY, *ActorType.choices], required=False
    )


def _items_named(name: str, tenants: QuerySet[Tenant]) -> QuerySet[Any, Any]:
    items = Item.objects.filter(tenant__in=tenants).values("pk")
    handles = Adjudication.objects.filter(tenant__in=tenants, handle_id=name).order_by()
    return items.filter(public_id=name).union(
        # SQLite uses a partial index only for a query that repeats its condition.
        items.filter(request_id=name, request_id__gt=""),
        items.filter(release_id=name, release_id__gt=""),
        handles.values("item"),
    )
