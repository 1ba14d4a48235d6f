"""What a channel has not been told yet. It is only ever counts and links."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, Max, Q
from django.urls import reverse
from django.utils import timezone

from reviewqueue.models import Bridge, ItemQuerySet, Kind, Priority, Tenant

EVER = "0001-01-01T00:00:00+00:00"


@dataclass
class News:
    tenant: Tenant
    marks: dict[str, Any]  # where each kind left off; gathering moves them on
    now: datetime = field(default_factory=timezone.now)
    lines: list[str] = field(default_factory=list)

    def add(self, count: int, one: str, many: str, path: str) -> None:
        if count:
            said = one if count == 1 else f"{count:,} {many}"
            self.lines.append(f"{said}: {settings.PUBLIC_URL}{path}")

    def add_items(self, items: ItemQuerySet, one: str, many: str, query: str) -> int:
        """Links to the item, or to the inbox if there are several. Returns the newest's id."""
        count, newest = items.aggregate(n=Count("pk"), newest=Max("pk", default=0)).values()
        slug = self.tenant.slug
        inbox = f"{reverse('inbox', args=[slug])}?{query}"
        self.add(count, one, many, reverse("item", args=[slug, newest]) if count == 1 else inbox)
        return int(newest)

    def advance(self, mark: str, to: datetime) -> datetime:
        """Move a mark on to a time, never back. Returns where it was."""
        was = datetime.fromisoformat(self.marks.get(mark, EVER))
        self.marks[mark] = max(was, to).isoformat()
        return was


def gather(tenant: Tenant, marks: dict[str, Any], *, listening_since: datetime) -> News:
    news = News(tenant, dict(marks))
    _critical(news)
    _past_target(news)
    # While the server was down, no bridge could be heard.
    if news.now - listening_since > Bridge.QUIET_AFTER:
        _quiet_bridges(news)
    return news


def _critical(news: News) -> None:
    last = news.marks.get("item", 0)
    # A line that is already here can turn critical, with a new challenger.
    joined = Q(kind=Kind.ADJUDICATION, updated_at__gt=news.advance("lines", news.now))
    items = news.tenant.items.pending().filter(Q(pk__gt=last) | joined, priority=Priority.CRITICAL)
    newest = news.add_items(
        items, "A critical item arrived", "critical items arrived", "priority=critical"
    )
    news.marks["item"] = max(last, newest)


def _past_target(news: News) -> None:
    for priority in reversed(Priority):
        if target := news.tenant.response_target(priority):
            name, cutoff = priority.slug, news.now - target
            late = news.tenant.items.pending().filter(
                kind__in=Kind,  # makes this a range of the index by arrival
                priority=priority,
                created_at__gt=news.advance(name, cutoff),
                created_at__lte=cutoff,
            )
            news.add_items(
                late,
                f"An item of {name} priority is past its target",
                f"items of {name} priority are past their target",
                f"priority={name}&late=on",
            )


def _quiet_bridges(news: News) -> None:
    cutoff = news.now - Bridge.QUIET_AFTER
    quiet = news.tenant.bridges.filter(
        heard_at__gt=news.advance("bridges", cutoff), heard_at__lte=cutoff
    )
    path = reverse("bridges", args=[news.tenant.slug])
    news.add(quiet.count(), "A bridge went quiet", "bridges went quiet", path)
