"""Choosing a period, on the audit page and in the admin."""

from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

from reviewqueue.domain.periods import Period
from reviewqueue.domain.refusals import Invalid


class HiddenTimeField(forms.DateTimeField):
    widget = forms.HiddenInput
    # Near the ends of the calendar, a time cannot be converted to UTC.
    default_validators = [
        MinValueValidator(datetime(1000, 1, 1, tzinfo=UTC)),
        MaxValueValidator(datetime(9999, 1, 1, tzinfo=UTC)),
    ]


class PeriodForm(forms.Form):
    since = forms.DateField(
        label="From (UTC)", required=False, widget=forms.DateInput({"type": "date"})
    )
    until = forms.DateField(
        label="To (UTC)", required=False, widget=forms.DateInput({"type": "date"})
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    def clean(self) -> None:
        try:
            self.period = Period(self.cleaned_data.get("since"), self.cleaned_data.get("until"))
        except Invalid:
            self.add_error("until", "The period ends before it starts.")
