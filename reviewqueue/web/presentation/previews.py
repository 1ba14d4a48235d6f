"""A line of each item's text, for lists. Only so much of the text leaves the database."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import TextField
from django.db.models.expressions import Value
from django.db.models.functions import Coalesce, Left, NullIf

from reviewqueue.domain.shapes import dig
from reviewqueue.models import Adjudication, Case, Item

LENGTH = 140


@dataclass(frozen=True)
class Preview:
    title: str
    detail: str = ""


def of(items: Sequence[Item]) -> dict[int, Preview]:
    readable = [item for item in items if not item.erased_at]
    cases = _of_cases([item.pk for item in readable if item.is_case])
    return cases | _of_lines([item.pk for item in readable if not item.is_case])


def _of_cases(pks: list[int]) -> dict[int, Preview]:
    text = Coalesce(NullIf("edited_text", Value("")), "candidate_text", output_field=TextField())
    starts = Case.objects.filter(pk__in=pks).values_list("pk", Left(text, LENGTH + 1))
    return {pk: Preview(_clipped(start)) for pk, start in starts}


def _of_lines(pks: list[int]) -> dict[int, Preview]:
    rows = Adjudication.objects.filter(item__in=pks).values_list(
        "item",
        "item__line__subject",
        "item__line__predicate",
        "item__line__standing",
        Left("incumbent_value", LENGTH, output_field=TextField()),
        Left("challenger_value", LENGTH, output_field=TextField()),
    )
    titles, sides = {}, defaultdict[int, list[str]](list)
    for pk, subject, predicate, standing, incumbent, challenger in rows:
        if pk not in titles:
            titles[pk] = _clipped(f"{subject} · {predicate}")
            live = json.dumps(dig(standing, "fact", "value"), ensure_ascii=False)
            sides[pk].append(live if standing else incumbent)
        sides[pk].append(challenger)
    return {
        pk: Preview(title, _clipped(" or ".join(_clipped(side, 60) for side in sides[pk][:9])))
        for pk, title in titles.items()
    }


def _clipped(text: str, length: int = LENGTH) -> str:
    return " ".join(text[:length].split()) + ("…" if len(text) > length else "")
