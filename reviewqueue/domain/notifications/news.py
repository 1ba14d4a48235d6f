"""What a channel has not been told yet. It is only ever counts and links."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, Max
from django.urls import reverse
from django.utils import timezone

from reviewqueue.models import Bridge, Item, ItemQuerySet, Kind, Priority, Tenant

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

    def add_items(self, items: ItemQuerySet, one: str, many: str, query: str) -> None:
        """Links to the item, or to the inbox if there are several."""
        count, newest = items.aggregate(n=Count("pk"), newest=Max("pk", default=0)).values()
        slug = self.tenant.slug
        inbox = f"{reverse('inbox', args=[slug])}?{query}"
        self.add(count, one, many, reverse("item", args=[slug, newest]) if count == 1 else inbox)

    def advance(self, mark: str, to: datetime) -> datetime:
        """Move a mark on to a time, never back. Returns where it was."""
        was = datetime.fromisoformat(self.marks.get(mark, EVER))
        self.marks[mark] = max(was, to).isoformat()
        return was


def gather(tenant: Tenant, marks: dict[str, Any], *, listening_since: datetime) -> News:
    news = News(tenant, dict(marks))
    fresh = _fresh(news)
    _critical(news, fresh)
    _past_target(news, fresh)
    # While the server was down, no bridge could be heard.
    if news.now - listening_since > Bridge.QUIET_AFTER:
        _quiet_bridges(news)
    return news


def _fresh(news: News) -> list[ItemQuerySet]:
    """The pending items that have arrived, and the lines whose priority may have risen."""
    items, last = news.tenant.items, news.marks.get("item", 0)
    news.marks["item"] = items.aggregate(newest=Max("pk", default=0))["newest"]
    changed_since = news.advance("lines", news.now)
    pending = items.pending().filter(priority__in=Priority)  # naming them makes ranges of an index
    return [
        pending.filter(pk__gt=last),
        pending.filter(kind=Kind.ADJUDICATION, updated_at__gt=changed_since),
    ]


def _among(*ranges: ItemQuerySet) -> ItemQuerySet:
    """Each is a range of an index. Joined by OR, they would be a scan of the whole backlog."""
    first, *others = (each.values("pk") for each in ranges)
    return Item.objects.filter(pk__in=first.union(*others, all=True))


def _critical(news: News, fresh: list[ItemQuerySet]) -> None:
    items = _among(*fresh).filter(priority=Priority.CRITICAL)
    news.add_items(items, "A critical item arrived", "critical items arrived", "priority=critical")


def _past_target(news: News, fresh: list[ItemQuerySet]) -> None:
    """Time makes most items late. An import's, or a line whose priority rose, is late at once."""
    for priority in reversed(Priority):
        if target := news.tenant.response_target(priority):
            name, cutoff = priority.slug, news.now - target
            aged = news.tenant.items.pending().filter(
                kind__in=Kind,  # makes this a range of the index by arrival
                created_at__gt=news.advance(name, cutoff),
                created_at__lte=cutoff,
            )
            news.add_items(
                _among(aged, *fresh).filter(priority=priority, created_at__lte=cutoff),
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
