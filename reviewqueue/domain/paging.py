"""Keyset paging: the last page of a million rows costs what the first does."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from reviewqueue.domain.refusals import Invalid
from reviewqueue.models import ranges
from reviewqueue.models.ranges import Ranges

M = TypeVar("M", bound=Model)

MADE_UP = "is not one that this list gave out"


@dataclass(frozen=True)
class Page(Generic[M]):
    rows: list[M]
    next_cursor: str | None


def page(rows: QuerySet[M], cursor: str, size: int, among: Ranges | None = None) -> Page[M]:
    """A page of a queryset, whose `order_by` must end with a unique column."""
    ordering = [str(column) for column in rows.query.order_by]
    found: list[M] = []
    for part in _after(rows, ordering, cursor) if cursor else [rows]:
        try:
            found += ranges.first(part, among or {}, size + 1 - len(found))
        except OverflowError:  # a time or an id beyond what the database can hold
            raise Invalid("cursor", MADE_UP) from None
        if len(found) > size:
            return Page(found[:size], cursor_at(found[size - 1], ordering))
    return Page(found, None)


def cursor_at(row: Model, ordering: Sequence[str]) -> str:
    values = [str(getattr(row, column.lstrip("-"))) for column in ordering]
    return urlsafe_b64encode(json.dumps(values).encode()).decode()


def _after(rows: QuerySet[M], ordering: Sequence[str], cursor: str) -> list[QuerySet[M]]:
    """One range of the index for each column, because planners scan for an OR of them."""
    parts = []
    equal: dict[str, Any] = {}
    try:
        for column, value in zip(ordering, json.loads(urlsafe_b64decode(cursor)), strict=True):
            name, beyond = column.lstrip("-"), "lt" if column.startswith("-") else "gt"
            parts.append(rows.filter(**equal, **{f"{name}__{beyond}": str(value)}))
            equal[name] = str(value)
    except (RecursionError, TypeError, ValueError, ValidationError):
        raise Invalid("cursor", MADE_UP) from None
    return parts[::-1]
