"""A report as the page shows it. Each figure is a chart, and a table of the same numbers."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from django.utils import timezone

from reviewqueue.domain.insights.counts import Measure, Outcome, percentile
from reviewqueue.domain.insights.reporting import MOST_COUNTED, Report
from reviewqueue.models import ActorType, Grain, Priority, Tenant
from reviewqueue.web.insights import charts
from reviewqueue.web.insights.charts import Bar, Bars, Columns

MOST_BARS, MOST_ROWS = 8, 100
NONE = "\N{EN DASH}"

AGES = ("Under 1 hour", "1 to 4 hours", "4 to 24 hours", "1 to 7 days", "Over 7 days")
DATES = {Grain.HOUR: "{0:%H:%M}", Grain.DAY: "{0.day} {0:%b}", Grain.MONTH: "{0:%b %Y}"}
UNITS = (("days", 86_400, 2), ("h", 3600, 1), ("min", 60, 1), ("s", 1, 0))  # name, size, least
CHOICES: dict[str, str] = {
    Outcome.ACCEPTED: "Approved or challenger",
    Outcome.DECLINED: "Rejected or incumbent",
    Outcome.DEFERRED: "Retry or abstained",
}
OUTCOMES = CHOICES | {Outcome.DROPPED: "Closed undecided"}


@dataclass(frozen=True)
class Figure:
    title: str
    about: str
    chart: Columns | Bars
    columns: list[str]
    rows: list[list[str]]
    legend: Mapping[str, str] = field(default_factory=dict)  # by tone
    empty: str = "Nothing in this period."
    left_out: int = 0  # the smallest rows, past MOST_ROWS


def headlines(report: Report) -> list[tuple[str, str]]:
    waits, targets = (_summed(report, each) for each in (Measure.WAITS, Measure.TARGETS))
    age = (timezone.now() - report.oldest).total_seconds() if report.oldest else None
    return [
        ("Waiting now", f"{report.waiting:,}"),
        ("Oldest waiting", duration(age)),
        ("Arrived", f"{sum(each.arrived for each in report.periods):,}"),
        ("Decided", f"{sum(each.decided for each in report.periods):,}"),
        ("Median time to decision", duration(percentile(waits, 50))),
        ("Decided within target", _share(targets["met"], targets.total())),
    ]


def figures(tenant: Tenant, report: Report, grain: Grain) -> list[Figure]:
    dates = [DATES[grain].format(each.start) for each in report.periods]
    return [
        _backlog(report, grain, dates),
        _ages(report),
        _flow(report, grain, dates),
        _waits(tenant, report),
        _sources(report),
        _reasons(report),
        _reviewers(report),
        _agreement(report),
    ]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if seconds < 1:
        return "under 1 s"
    unit, size = next((name, size) for name, size, least in UNITS if seconds >= size * least)
    count = seconds / size
    return f"{round(count, 1 if count < 10 else 0):g} {unit}"


def _backlog(report: Report, grain: Grain, dates: list[str]) -> Figure:
    waiting = [each.backlog for each in report.periods]
    rows = [[date, f"{count:,}"] for date, count in zip(dates, waiting, strict=True)]
    return Figure(
        "Backlog",
        f"Items waiting at the end of each {grain}.",
        charts.columns(dates, {"strong": ("Waiting", waiting)}),
        [f"{grain.label} (UTC)", "Waiting"],
        rows if any(waiting) else [],
        empty="Nothing was left waiting in this period.",
    )


def _ages(report: Report) -> Figure:
    bars = []
    for band, count in zip(AGES, report.ages, strict=True):
        note = f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else f"{count:,}"
        bars.append(Bar(band, note, charts.stacked([("strong", count, note)], max(report.ages))))
    return Figure(
        "Age of the backlog",
        "How long the items that are waiting now have waited.",
        Bars(bars),
        ["Age", "Waiting"],
        [[bar.label, bar.note] for bar in bars] if report.waiting else [],
        empty="Nothing is waiting.",
    )


def _flow(report: Report, grain: Grain, dates: list[str]) -> Figure:
    counts = [(each.arrived, each.decided, each.dropped) for each in report.periods]
    arrived, decided, dropped = zip(*counts, strict=True)
    series = {
        "soft": ("Arrived", arrived),
        "strong": ("Decided", decided),
        "dropped": (OUTCOMES[Outcome.DROPPED], dropped),
    }
    names = {tone: name for tone, (name, _) in series.items()}
    rows = [[date, *(f"{n:,}" for n in each)] for date, each in zip(dates, counts, strict=True)]
    return Figure(
        "Arrivals and decisions",
        "An item that expires, is withdrawn or is settled elsewhere closes undecided.",
        charts.columns(dates, series),
        [f"{grain.label} (UTC)", *names.values()],
        rows if any(map(any, counts)) else [],
        names,
    )


def _waits(tenant: Tenant, report: Report) -> Figure:
    bars, rows = [], []
    for priority, waits in _by_priority(report, Measure.WAITS).items():
        median, p95 = percentile(waits, 50) or 0, percentile(waits, 95) or 0
        target = tenant.response_target(priority)
        goal = target.total_seconds() if target else None
        met = report.totals[Measure.TARGETS][priority.slug]
        full = max(p95, goal or 1) * 1.05
        parts = [("strong", median, "Median"), ("soft", p95 - median, "95th percentile")]
        note = f"median {duration(median)} · p95 {duration(p95)}"
        note += f" · target {duration(goal)}" if goal else ""
        mark = 100 * goal / full if goal else None
        bars.append(Bar(priority.label, note, charts.stacked(parts, full), mark))
        times = [*map(duration, (median, p95, goal)), _share(met["met"], met.total())]
        rows.append([priority.label, f"{waits.total():,}", *times])
    return Figure(
        "Time to decision",
        "From arrival until the decision took effect. Each priority has its own scale.",
        Bars(bars),
        ["Priority", "Decided", "Median", "95th percentile", "Target", "Within target"],
        rows,
        {"strong": "Median", "soft": "95th percentile", "mark": "Target"},
    )


def _sources(report: Report) -> Figure:
    def name(group: str) -> str:
        kind, producer = group.split(":", 1)
        return f"{producer} ({kind}s)"

    return _breakdown(
        "Outcomes by source",
        "What became of each program's items.",
        "Program",
        report.totals[Measure.SOURCES],
        name=name,
    )


def _reasons(report: Report) -> Figure:
    return _breakdown(
        "Outcomes by reason",
        "Preset reasons only: what people type themselves is never counted.",
        "Reason",
        report.totals[Measure.REASONS],
        empty="No preset reason was given in this period.",
    )


def _reviewers(report: Report) -> Figure:
    def name(group: str) -> str:
        kind, who = group.split(":", 1)
        return {ActorType.PERSON: who, ActorType.TOKEN: f"{who} (token)"}.get(
            ActorType(kind), ActorType(kind).label
        )

    return _breakdown(
        "Reviewers",
        "Decisions and votes on settled items. Pace is the median time from one to the next.",
        "Reviewer",
        report.totals[Measure.REVIEWERS],
        name=name,
        legend=CHOICES,
        paces=report.totals[Measure.PACE],
    )


def _agreement(report: Report) -> Figure:
    bars, rows = [], []
    legend = {"strong": "Agreed", "declined": "Disagreed"}
    for priority, counts in _by_priority(report, Measure.AGREEMENT).items():
        agreed, split, total = counts["agreed"], counts["split"], counts.total()
        parts = [
            ("strong", agreed, f"{agreed:,} agreed"),
            ("declined", split, f"{split:,} did not"),
        ]
        share = _share(agreed, total)
        bars.append(Bar(priority.label, f"{share} of {total:,}", charts.stacked(parts, total)))
        rows.append([priority.label, f"{agreed:,}", f"{split:,}", share])
    return Figure(
        "Agreement",
        "Of the settled items that several people voted on, how often they all chose the same.",
        Bars(bars),
        ["Priority", *legend.values(), "Agreement"],
        rows,
        legend,
        empty="No item was settled by several people in this period.",
    )


def _breakdown(
    title: str,
    about: str,
    heading: str,
    groups: Mapping[str, Counter[str]],
    *,
    name: Callable[[str], str] = str,
    legend: Mapping[str, str] = OUTCOMES,
    paces: Mapping[str, Counter[str]] | None = None,
    empty: str = Figure.empty,
) -> Figure:
    """Each group's outcomes, the largest group first."""
    ranked = sorted(groups, key=lambda group: (-groups[group].total(), group))
    bars, rows = [], []
    for group in ranked[:MOST_ROWS]:
        counts, note = groups[group], f"{groups[group].total():,}"
        rows.append([name(group), note, *(f"{counts[tone]:,}" for tone in legend)])
        if paces is not None:
            pace = percentile(paces.get(group, Counter()), 50)
            rows[-1].append(duration(pace))
            note += "" if pace is None else f" · {duration(pace)} each"
        parts = [(tone, counts[tone], f"{text}: {counts[tone]:,}") for tone, text in legend.items()]
        bars.append(Bar(name(group), note, charts.stacked(parts, groups[ranked[0]].total())))
    if len(ranked) > MOST_BARS:
        about += f" The chart shows the top {MOST_BARS} of {len(ranked):,}."
    columns = [heading, "Total", *legend.values(), *([] if paces is None else ["Pace"])]
    chart, left_out = Bars(bars[:MOST_BARS]), len(ranked) - len(rows)
    return Figure(title, about, chart, columns, rows, legend, empty, left_out)


def _by_priority(report: Report, measure: Measure) -> dict[Priority, Counter[str]]:
    groups = report.totals[measure]
    return {each: groups[each.slug] for each in reversed(Priority) if each.slug in groups}


def _summed(report: Report, measure: Measure) -> Counter[str]:
    return sum(report.totals[measure].values(), Counter())


def _share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * part // whole}%" if whole else NONE
