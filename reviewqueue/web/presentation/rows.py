"""Items as the rows of a list."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import TextField, Value
from django.db.models.functions import Coalesce, Left, NullIf

from reviewqueue.domain.shapes import dig
from reviewqueue.models import Adjudication, Case, Delivery, Item, Priority, Status, Tenant
from reviewqueue.web.presentation.text import reveal

PREVIEW = 140
Preview = tuple[str, list[str]]  # a title, and a conflict's values

# All that a row reads of its item.
FIELDS = (
    "tenant",
    "kind",
    "public_id",
    "status",
    "priority",
    "source_kind",
    "created_at",
    "updated_at",
    "erased_at",
    "held",
    "escalated",
    "delivery",
    "assignee__username",
)


@dataclass(frozen=True)
class Row:
    pk: str  # as text, which a template prints far sooner than a number
    kind: str
    url: str
    title: str
    details: list[str]
    badges: list[tuple[str, str]]  # label and tone
    source: str
    since: datetime
    selectable: bool


def present(tenant: Tenant, items: Sequence[Item], *, with_text: bool) -> list[Row]:
    readable = [item for item in items if with_text and not item.erased_at]
    previews = _case_previews([item.pk for item in readable if item.is_case])
    previews |= _line_previews([item.pk for item in readable if not item.is_case])
    rows = []
    inbox = tenant.get_absolute_url()  # reversing each row's URL would double the page's cost
    for item in items:
        unreadable = (item.public_id, ["erased" if item.erased_at else "hidden"])
        title, details = previews.get(item.pk, unreadable)
        row = Row(
            pk=str(item.pk),
            kind=item.kind,
            url=f"{inbox}items/{item.pk}/",
            title=reveal(title),
            details=[reveal(each) for each in details],
            badges=list(_badges(item)),
            source=reveal(item.source_kind[:20]),
            since=item.created_at if item.is_pending else item.updated_at,
            selectable=item.is_pending and not item.held,
        )
        rows.append(row)
    return rows


def _badges(item: Item) -> Iterator[tuple[str, str]]:
    if not item.is_pending:
        if item.delivery in {Delivery.WAITING, Delivery.FAILED}:
            yield Delivery(item.delivery).label, item.delivery
        yield Status(item.status).label, item.status
        return
    if item.held:
        yield "Being decided", ""
    if item.assignee:
        yield item.assignee.username, ""
    if item.escalated:
        yield "Escalated", "warning"
    if item.past_target:
        yield "Past target", "error"
    priority = Priority(item.priority)
    yield priority.label, priority.slug


def _case_previews(pks: list[int]) -> dict[int, Preview]:
    text = Coalesce(NullIf("edited_text", Value("")), "candidate_text", output_field=TextField())
    starts = Case.objects.filter(pk__in=pks).values_list("pk", Left(text, PREVIEW + 1))
    return {pk: (_clipped(start), []) for pk, start in starts}


def _line_previews(pks: list[int]) -> dict[int, Preview]:
    if not pks:
        return {}
    rows = Adjudication.objects.filter(item__in=pks).values_list(
        "item",
        "item__line__subject",
        "item__line__predicate",
        "item__line__standing",
        Left("incumbent_value", PREVIEW, output_field=TextField()),
        Left("challenger_value", PREVIEW, output_field=TextField()),
    )
    titles, sides = {}, defaultdict[int, list[str]](list)
    for pk, subject, predicate, standing, incumbent, challenger in rows:
        if pk not in titles:
            titles[pk] = _clipped(f"{subject} · {predicate}")
            live = json.dumps(dig(standing, "fact", "value"), ensure_ascii=False)
            sides[pk].append(live if standing else incumbent)
        sides[pk].append(challenger)
    return {
        pk: (title, [_clipped(side, 60) for side in sides[pk][:4]]) for pk, title in titles.items()
    }


def _clipped(text: str, length: int = PREVIEW) -> str:
    return " ".join(text[:length].split()) + ("…" if len(text) > length else "")
