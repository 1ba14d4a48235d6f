from datetime import datetime

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone

from reviewqueue.domain import durations
from reviewqueue.domain.audit import checkpoints
from reviewqueue.domain.audit.checkpoints import Checkpoint
from reviewqueue.domain.audit.erasing import Criteria
from reviewqueue.domain.audit.formats import Format
from reviewqueue.domain.refusals import Invalid
from reviewqueue.models.fields import ID_LENGTH
from reviewqueue.web.forms import IdField
from reviewqueue.web.periods import HiddenTimeField, PeriodForm


class VerifyForm(forms.Form):
    checkpoint = forms.FileField(label="A checkpoint that you kept (optional)", required=False)

    def clean_checkpoint(self) -> list[Checkpoint]:
        file = self.cleaned_data["checkpoint"]
        try:
            return checkpoints.read(file) if file else []
        except Invalid as invalid:
            raise ValidationError(f"Not a checkpoint: {invalid.problem}.") from None


class ExportForm(PeriodForm):
    format = forms.TypedChoiceField(
        choices=Format.choices, coerce=Format, required=False, empty_value=Format.JSONL
    )


class EraseForm(forms.Form):
    """Nothing is stripped: an id or a subject may end in a space."""

    id = forms.CharField(
        label="Case id or handle", required=False, max_length=ID_LENGTH, strip=False
    )
    request_id = forms.CharField(required=False, max_length=ID_LENGTH, strip=False)
    agent = forms.CharField(required=False, max_length=ID_LENGTH, strip=False)
    subject = forms.CharField(required=False, max_length=2000, strip=False)
    older_than = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "90d"}))
    # Sent only on confirming, so that nothing is erased that the preview did not count.
    arrived_before = HiddenTimeField(required=False)
    newest = IdField(required=False, widget=forms.HiddenInput)

    def clean_older_than(self) -> datetime | None:
        text = self.cleaned_data["older_than"]
        try:
            return timezone.now() - durations.parse(text) if text else None
        except ValueError as error:
            raise ValidationError(f"{str(error).capitalize()}.") from None

    @property
    def criteria(self) -> Criteria:
        data = self.cleaned_data
        before = data["arrived_before"] or data["older_than"]
        return Criteria(data["id"], data["request_id"], data["agent"], data["subject"], before)
