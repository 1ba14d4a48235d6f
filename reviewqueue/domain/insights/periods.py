"""Hours, days and months, in UTC."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from reviewqueue.models import Grain

KEPT = {Grain.HOUR: 24, Grain.DAY: 30, Grain.MONTH: 12}


def start_of(grain: Grain, at: datetime) -> datetime:
    hour = at.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    if grain == Grain.HOUR:
        return hour
    return hour.replace(hour=0) if grain == Grain.DAY else hour.replace(day=1, hour=0)


def latest(grain: Grain, count: int) -> list[datetime]:
    """The starts of this many periods, up to and with the present one."""
    starts = [start_of(grain, timezone.now())]
    while len(starts) < count:
        starts.append(start_of(grain, starts[-1] - timedelta(seconds=1)))
    return starts[::-1]
