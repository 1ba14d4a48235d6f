"""The stretch of time that a list or an export covers."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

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
