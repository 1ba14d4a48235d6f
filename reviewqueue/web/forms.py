"""What the review pages post."""

from typing import Any
from uuid import UUID, uuid4

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from reviewqueue.domain import bulk, limits
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Action, Membership, User

CHOICES = [(each.action, each.label) for each in TRANSITIONS.values() if each.key]
LARGEST_ID = 2**63 - 1


class TextField(forms.CharField):
    """Browsers send a text area's line breaks as CRLF, whatever was typed."""

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class IdField(forms.IntegerField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=LARGEST_ID, **kwargs)


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        if len(value or ()) > bulk.MOST:
            raise ValidationError(f"Choose at most {bulk.MOST} items.")
        return [IdField().clean(each) for each in value or ()]


class OnScreenForm(forms.Form):
    """Which item the reviewer was looking at, and which version of it."""

    item = IdField()
    version = IdField()


class ReasonForm(forms.Form):
    preset = TextField(required=False, max_length=200)
    reason = TextField(required=False, max_length=limits.REASON_LENGTH)

    @property
    def whole_reason(self) -> str:
        return ": ".join(filter(None, (self.cleaned_data["preset"], self.cleaned_data["reason"])))

    @staticmethod
    def split(whole_reason: str, presets: list[str]) -> tuple[str, str]:
        """The preset and the typed text that make up this reason."""
        fitting = [each for each in presets if f"{whole_reason}: ".startswith(f"{each}: ")]
        preset = max(fitting, key=len, default="")
        return preset, whole_reason[len(f"{preset}: ") :] if preset else whole_reason


class DecisionForm(OnScreenForm, ReasonForm):
    # A button can carry one value, so a challenger's button sends `challenger` alone.
    action = forms.ChoiceField(choices=[*CHOICES, ("skip", "Skip")], required=False)
    challenger = IdField(required=False)
    edit = TextField(required=False, strip=False)
    retry_budget = forms.IntegerField(required=False, min_value=1, max_value=100)

    def clean_edit(self) -> str:
        edit: str = self.cleaned_data["edit"]
        if "edit" in self.data and not edit:  # must not read as approving the text unedited
            raise ValidationError("The text must not be blank.")
        return edit

    def clean(self) -> None:
        if self.cleaned_data.get("challenger") is not None:
            self.cleaned_data["action"] = Action.CHALLENGER
        if not self.cleaned_data.get("action"):
            self.add_error("action", "Choose what to do.")

    @property
    def choice(self) -> Choice:
        data = self.cleaned_data
        budget = data["retry_budget"]
        return Choice(
            Action(data["action"]),
            data["version"],
            winner=data["challenger"],
            edit=data["edit"],
            reason=self.whole_reason,
            metadata={"retry_budget": str(budget)} if budget else {},
        )


class AttemptForm(forms.Form):
    """Has an `{% attempt_field %}`, so that sending it twice counts once."""

    attempt = forms.UUIDField(required=False)

    @property
    def key(self) -> str:
        attempt: UUID = (self.is_valid() and self.cleaned_data["attempt"]) or uuid4()
        return attempt.hex


class WithdrawForm(AttemptForm, ReasonForm):
    pass


class UndoForm(AttemptForm):
    vote = IdsField(required=False)


class DismissForm(forms.Form):
    cancelled = IdsField(required=False)


class SelectionForm(forms.Form):
    action = forms.TypedChoiceField(choices=CHOICES, coerce=Action)
    item = IdsField(error_messages={"required": "Select some items first."})


class BulkForm(SelectionForm, ReasonForm):
    version = IdsField()

    def clean(self) -> None:
        if len(self.cleaned_data.get("item", ())) != len(self.cleaned_data.get("version", ())):
            raise ValidationError("Each item needs the version that was shown.")


class CommentForm(forms.Form):
    comment = TextField(max_length=limits.REASON_LENGTH)


class HandOverForm(forms.Form):
    MANAGERS, EVERYONE = "managers", "everyone"

    to = forms.ChoiceField(widget=forms.RadioSelect, label="Hand it to")
    note = TextField(
        required=False, max_length=limits.REASON_LENGTH, widget=forms.Textarea({"rows": 3})
    )

    def __init__(self, member: Membership, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="")
        deciders = member.tenant.memberships.deciding().select_related("user")
        self.people: dict[str, User] = {
            str(each.user_id): each.user for each in deciders.order_by("user__username")
        }
        self.fields["to"].choices = [  # type: ignore[attr-defined]
            (self.MANAGERS, "The managers (escalate)"),
            *((key, user.username) for key, user in self.people.items()),
            (self.EVERYONE, "Everyone (back to the shared queue)"),
        ]
