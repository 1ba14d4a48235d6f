"""What the settings pages post."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.html import format_html

from reviewqueue.domain import durations
from reviewqueue.domain.team import policy
from reviewqueue.models import Priority, Role, Scope, Tenant
from reviewqueue.models.tenants import a_second_or_more
from reviewqueue.web.refusing import DomainForm

ROLES = {
    Role.VIEWER: "Reads items and their text.",
    Role.REVIEWER: "Also decides.",
    Role.MANAGER: "Also settles escalations, and changes these settings.",
}
SCOPES = {
    Scope.SUBMIT: "Hands in work, and collects what was approved.",
    Scope.READ: "Reads every item's text, approved or not.",
    Scope.DECIDE: "Decides in a reviewer's name. With submit too, it can approve its own work.",
}
PRIORITIES = sorted(Priority, reverse=True)


def _explained(choices: dict[Any, str]) -> list[tuple[str, str]]:
    markup = '<b>{}</b> <span class="quiet">{}</span>'
    return [(each.value, format_html(markup, each.label, text)) for each, text in choices.items()]


class DurationField(forms.Field):
    """Written 30s, 15m, 24h or 7d."""

    def __init__(self, empty: str = "", **kwargs: Any) -> None:
        """`empty` says what no value means; without it one is required."""
        widget = forms.TextInput({"class": "short", "placeholder": empty, "autocomplete": "off"})
        super().__init__(required=not empty, widget=widget, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return durations.written(value) if isinstance(value, timedelta) else value

    def to_python(self, value: Any) -> timedelta | None:
        try:
            return durations.parse(value) if value and value.strip() else None
        except ValueError as error:
            raise forms.ValidationError(f"{str(error).capitalize()}.") from None


class LinesField(forms.CharField):
    """A list, one entry a line."""

    widget = forms.Textarea({"rows": 6})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        lines = (line.strip() for line in super().clean(value).splitlines())
        return list(dict.fromkeys(filter(None, lines)))


class RoleForm(DomainForm):
    role = forms.TypedChoiceField(
        choices=_explained(ROLES), coerce=Role, initial=Role.REVIEWER, widget=forms.RadioSelect
    )


class InvitationForm(RoleForm):
    field_order = ["label"]

    label = forms.CharField(
        label="Who is it for?",
        required=False,
        max_length=100,
        help_text="Only a reminder for you. Whoever opens the link can join.",
    )


class TokenForm(DomainForm):
    name = forms.CharField(
        initial="default",
        help_text="The program's name. A new token with the same name takes over its items.",
    )
    scopes = forms.MultipleChoiceField(
        choices=_explained(SCOPES),
        initial=[Scope.SUBMIT],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )
    expires = DurationField("never", label="Expires after", help_text="Such as 24h or 90d.")


class PolicyForm(DomainForm):
    seen = forms.CharField(widget=forms.HiddenInput)

    ttl = DurationField(
        "for ever",
        label="Items wait for",
        help_text="Then they expire, which releases nothing. It applies to new items.",
    )
    undo_window = DurationField(help_text="How long a decision can be taken back. 0 turns it off.")
    retention = DurationField(
        "for ever",
        label="Keep an item's text for",
        help_text="From its arrival. Then the text is erased for good, and an item that is still "
        "open is withdrawn. The record of decisions stays.",
    )
    reason_presets = LinesField(
        required=False,
        help_text="One a line. Auditors read them and they are never erased, so name nobody.",
    )
    reason_required = forms.BooleanField(
        required=False, label="Require a reason to reject or retry"
    )
    auditors_read_notes = forms.BooleanField(
        required=False,
        label="Let auditors read typed reasons and comments",
        help_text="People may quote private text in them.",
    )
    totp_required = forms.BooleanField(
        required=False,
        label="Require two-step sign-in",
        help_text="Everyone, you included, must set up an authenticator app to open this tenant.",
    )

    def __init__(self, request: HttpRequest, tenant: Tenant) -> None:
        initial = {name: getattr(tenant, name) for name in policy.FIELDS}
        super().__init__(request, initial=initial | {"seen": policy.version(tenant)})
        for each in PRIORITIES:
            self.fields[f"approvals_{each.slug}"] = forms.IntegerField(
                label=f"Approvals needed at {each.slug} priority",
                initial=tenant.approvals_needed(each),
                validators=policy.QUORUM,
                widget=forms.NumberInput({"class": "short"}),
            )
            self.fields[f"target_{each.slug}"] = DurationField(
                "none",
                label=f"Response target at {each.slug} priority",
                initial=tenant.response_target(each),
                validators=[a_second_or_more],
            )

    def by_priority(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (p.label, [self[f"approvals_{p.slug}"], self[f"target_{p.slug}"]]) for p in PRIORITIES
        ]

    @property
    def rules(self) -> dict[str, Any]:
        data = self.cleaned_data
        approvals = {p.slug: data[f"approvals_{p.slug}"] for p in PRIORITIES}
        targets = {p.slug: data[f"target_{p.slug}"] for p in PRIORITIES}
        return data | {
            "approvals": {slug: needed for slug, needed in approvals.items() if needed > 1},
            "response_targets": {slug: int(t.total_seconds()) for slug, t in targets.items() if t},
        }
