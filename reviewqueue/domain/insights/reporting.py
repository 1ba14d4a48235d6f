"""The figures for one range of time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from django.utils import timezone

from reviewqueue.domain import ledger
from reviewqueue.domain.insights import counting, periods
from reviewqueue.domain.insights.counts import Counts, Measure
from reviewqueue.models import Grain, ItemQuerySet, Kind, Rollup, Tenant

MOST_COUNTED = 10_000  # of the items waiting in each band of age
AGES = [timedelta(hours=hours) for hours in (1, 4, 24, 7 * 24)]


@dataclass(frozen=True)
class Range:
    label: str
    grain: Grain
    periods: int


RANGES = {
    "24h": Range("24 hours", Grain.HOUR, 24),
    "7d": Range("7 days", Grain.DAY, 7),
    "30d": Range("30 days", Grain.DAY, 30),
    "12m": Range("12 months", Grain.MONTH, 12),
}


@dataclass(frozen=True)
class Period:
    start: datetime
    arrived: int
    decided: int
    dropped: int
    backlog: int  # at its end


@dataclass(frozen=True)
class Report:
    periods: list[Period]
    totals: Counts
    ages: list[int]  # waiting now: under each of AGES, then older. Each stops at MOST_COUNTED + 1.
    waiting: int
    oldest: datetime | None
    catching_up: bool


def report(tenant: Tenant, span: Range) -> Report:
    rollup = Rollup.objects.filter(tenant=tenant).first() or Rollup()
    starts = periods.latest(span.grain, span.periods)
    tallies = tenant.tallies.filter(grain=span.grain, start__gte=starts[0])
    counts = dict(tallies.values_list("start", "counts"))

    history, backlog = [], rollup.backlog
    for start in reversed(starts):  # from today's backlog, back through what changed it
        flow = counts.get(start, {}).get(Measure.FLOW, {}).get("", {})
        arrived, decided, dropped = (flow.get(x, 0) for x in ("arrived", "decided", "dropped"))
        history.append(Period(start, arrived, decided, dropped, max(backlog, 0)))
        backlog += decided + dropped - arrived

    pending = tenant.items.pending()
    ages = _ages(pending)
    return Report(
        periods=history[::-1],
        totals=Counts(*counts.values()),
        ages=ages,
        waiting=sum(ages) if max(ages) <= MOST_COUNTED else max(sum(ages), rollup.backlog),
        oldest=_oldest(pending),
        catching_up=ledger.head(tenant)[0] - rollup.sequence > counting.BATCH,
    )


def _ages(pending: ItemQuerySet) -> list[int]:
    """Naming the kinds makes each band a range of an index."""
    now, arrivals = timezone.now(), pending.filter(kind__in=Kind).values("created_at")
    edges = [now - age for age in AGES]
    bands = [
        arrivals.filter(created_at__gt=edges[0]),
        *(
            arrivals.filter(created_at__lte=to, created_at__gt=since)
            for to, since in pairwise(edges)
        ),
        arrivals.filter(created_at__lte=edges[-1]),
    ]
    return [band[: MOST_COUNTED + 1].count() for band in bands]


def _oldest(pending: ItemQuerySet) -> datetime | None:
    arrivals = pending.order_by("created_at").values_list("created_at", flat=True)
    return min(filter(None, (arrivals.filter(kind=kind).first() for kind in Kind)), default=None)
