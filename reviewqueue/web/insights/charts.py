"""The geometry of charts. Positions are percentages, so charts stretch and text does not."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from django.utils.html import format_html
from django.utils.safestring import SafeString

MOST_LABELS = 4  # along the bottom, which is what fits on a phone
GAP = 0.2  # of each period's width
RECT = '<rect class="tone-{}" x="{}%" y="{}%" width="{}%" height="{}%"><title>{}</title></rect>'


@dataclass(frozen=True)
class Box:
    tone: str  # a class in insights.css
    x: float
    width: float
    title: str
    y: float = 0
    height: float = 100

    @property
    def svg(self) -> SafeString:
        """Not a template, because a page has hundreds."""
        place = (f"{each:.2f}" for each in (self.x, self.y, self.width, self.height))
        return format_html(RECT, self.tone, *place, self.title)


@dataclass(frozen=True)
class Label:
    at: float
    text: str


@dataclass(frozen=True)
class Columns:
    template: ClassVar[str] = "insights/columns.html"

    boxes: list[Box]
    levels: list[Label]
    labels: list[Label]


@dataclass(frozen=True)
class Bar:
    label: str
    note: str
    boxes: list[Box]
    mark: float | None = None


@dataclass(frozen=True)
class Bars:
    template: ClassVar[str] = "insights/bars.html"

    rows: list[Bar]


def columns(labels: Sequence[str], series: Mapping[str, tuple[str, Sequence[int]]]) -> Columns:
    """The series side by side, over time. Each is given by tone, as its name and its values."""
    top = _round_up(max(max(values) for _, values in series.values()))
    slot = 100 / len(labels)
    width = slot * (1 - GAP) / len(series)
    boxes = [
        Box(
            tone,
            x=slot * (index + GAP / 2) + width * place,
            width=width,
            y=100 - 100 * value / top,
            height=100 * value / top,
            title=f"{labels[index]}: {value:,} {name.lower()}",
        )
        for place, (tone, (name, values)) in enumerate(series.items())
        for index, value in enumerate(values)
        if value
    ]
    levels = [Label(100 - 50 * half, _short(top * half // 2)) for half in range(3)]
    labelled = range(len(labels) - 1, -1, -math.ceil(len(labels) / MOST_LABELS))
    return Columns(boxes, levels, [Label(slot * (i + 0.5), labels[i]) for i in labelled])


def stacked(parts: Sequence[tuple[str, float, str]], full: float) -> list[Box]:
    """Boxes end to end, each given as its tone, size and title. `full` is the whole width."""
    boxes, x = [], 0.0
    for tone, size, title in parts:
        if size:
            boxes.append(Box(tone, x, 100 * size / full, title))
            x += boxes[-1].width
    return boxes


def _round_up(most: int) -> int:
    """A round number, with a whole half."""
    unit = 10 ** (len(str(most)) - 1)
    return next(int(unit * step) for step in (2, 4, 6, 8, 10) if unit * step >= most)


def _short(number: int) -> str:
    size, suffix = (10**6, "M") if number >= 10**6 else (1000, "k") if number >= 1000 else (1, "")
    return f"{number / size:g}{suffix}"
