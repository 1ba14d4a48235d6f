"""The stretch of time that a list or an export covers."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q

from reviewqueue.domain.refusals import Invalid


@dataclass(frozen=True)
class Period:
    """Whole days in UTC, both ends included. An end that is None is open."""

    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.until < self.since:
            raise Invalid("until", "must not be before the start of the period")

    def covering(self, column: str) -> Q:
        ends = (("gte", self.since, time.min), ("lte", self.until, time.max))
        return Q(
            *(
                (f"{column}__{lookup}", datetime.combine(day, moment, UTC))
                for lookup, day, moment in ends
                if day
            )
        )

    def as_json(self) -> dict[str, str]:
        return {name: day.isoformat() for name, day in vars(self).items() if day}


class HiddenTimeField(forms.DateTimeField):
    widget = forms.HiddenInput
    # Near the ends of the calendar, a time cannot be converted to UTC.
    default_validators = [
        MinValueValidator(datetime(1000, 1, 1, tzinfo=UTC)),
        MaxValueValidator(datetime(9999, 1, 1, tzinfo=UTC)),
    ]


class PeriodForm(forms.Form):
    """Here because the admin and the pages, which share no code of their own, both extend it."""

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
