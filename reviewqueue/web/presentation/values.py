"""Two JSON values side by side, and the differences between them that an eye would miss."""

import json
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import regex
from django.utils.safestring import SafeString

from reviewqueue.web.presentation import diffs, text

MOST_FIELDS = 100
KEY_LENGTH = 100
FIELD_LENGTH = 300
# Indenting can multiply the size of a deep value, so one that would pass this is left flat.
MOST_INDENTED = 300_000
ABSENT = object()  # of a field that only the other value has
TYPES = {
    str: "text",
    int: "a whole number",
    float: "a decimal number",
    bool: "a yes-or-no value",
    type(None): "null",
    list: "a list",
    dict: "an object",
}

_exact = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode
_indented = json.JSONEncoder(ensure_ascii=False, sort_keys=True, indent=2).iterencode
# No script has these, and normalizing one takes time that grows with the square of its length.
_PILE_OF_MARKS = regex.compile(r"(?<!\p{M})\p{M}{100}")


@dataclass(frozen=True)
class FieldChange:
    path: str
    before: str | None  # None where the field is absent
    after: str | None


@dataclass(frozen=True)
class Comparison:
    pieces: list[diffs.Piece]
    subtleties: list[str]
    fields: list[FieldChange]
    more_fields: bool

    @cached_property
    def before(self) -> SafeString:
        return _marked([(p.before, self._related and p.changed) for p in self.pieces])

    @cached_property
    def after(self) -> SafeString:
        return _marked([(p.after, self._related and p.changed) for p in self.pieces])

    @cached_property
    def _related(self) -> bool:
        """Marking every word of two unrelated values would say nothing."""
        return any(not piece.changed and piece.after.strip() for piece in self.pieces)


def compare(before: Any, after: Any) -> Comparison:
    changes = list(islice(_Walk().changes(before, after, ""), MOST_FIELDS + 1))
    subtleties = [
        f"In {path}: {note[0].lower()}{note[1:]}" if path else note
        for path, old, new in changes[:MOST_FIELDS]
        for note in _subtleties(old, new)
    ]
    if not changes:
        subtleties.append("The values are identical; only their sources differ.")
    return Comparison(
        pieces=diffs.compare(written(before), written(after)),
        subtleties=subtleties,
        fields=[
            FieldChange(path, _compact(old), _compact(new))
            for path, old, new in changes[:MOST_FIELDS]
            if path
        ],
        more_fields=len(changes) > MOST_FIELDS,
    )


def shown(value: Any) -> SafeString:
    return _marked([(written(value), False)])


def written(value: Any) -> str:
    """Text as it is, and anything else as JSON: on one line if that is short."""
    if isinstance(value, str) and value:
        return value
    line = _exact(value)
    if not 48 < len(line) < MOST_INDENTED // 3:
        return line
    chunks, size = [], 0
    for chunk in _indented(value):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MOST_INDENTED:
            return line
    return "".join(chunks)


def kind_of(value: Any) -> str:
    return TYPES[type(value)].removeprefix("a ").removeprefix("an ")


def _compact(value: Any) -> str | None:
    return None if value is ABSENT else text.clipped(_exact(value), FIELD_LENGTH)


def _marked(stretches: list[tuple[str, bool]]) -> SafeString:
    """With the changed stretches highlighted, and white space at either end made visible."""
    whole = "".join(stretch for stretch, _ in stretches)
    start, end = len(whole) - len(whole.lstrip(" \t\r\n")), len(whole.rstrip(" \t\r\n"))
    parts, at = [_edge(whole[:start])], 0
    for stretch, changed in stretches:
        inside = stretch[max(start - at, 0) : max(end - at, 0)]
        parts.append(diffs.wrap("mark", inside) if changed else text.reveal(inside))
        at += len(stretch)
    return SafeString("".join([*parts, _edge(whole[max(start, end) :])]))


def _edge(space: str) -> str:
    if not space:
        return ""
    signs = space.translate(str.maketrans(" \t\r\n", "␣⇥␍↵"))
    return text.mark(signs if len(space) <= 8 else f"{len(space):,} spaces", "White space")


class _Walk:
    """Finds where two values differ, looking at each part once however deep it lies."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._members: dict[int, Any] = {}

    def changes(self, before: Any, after: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
        if isinstance(before, dict) and isinstance(after, dict):
            differing = self._of_members(before) ^ self._of_members(after)
            for key in sorted({key for key, _ in differing}):
                name = text.clipped(key, KEY_LENGTH)
                inner = f"{path}.{name}" if path else name or '""'
                yield from self.changes(before.get(key, ABSENT), after.get(key, ABSENT), inner)
        elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
            old, new = self._of_members(before), self._of_members(after)
            if old != new and Counter(old) == Counter(new):
                yield path, before, after
                return
            for index, (one, other) in enumerate(zip(old, new, strict=True)):
                if one != other:
                    yield from self.changes(before[index], after[index], f"{path}[{index}]")
        elif type(before) is not type(after) or repr(before) != repr(after):
            yield path, before, after

    def _identity(self, value: Any) -> str | int:
        """Equal only for what JSON writes alike: to ==, 70 is 70.0 and 1 is true."""
        if type(value) is list or type(value) is dict:
            return self._numbers.setdefault(self._of_members(value), len(self._numbers))
        return repr(value)

    def _of_members(self, value: list[Any] | dict[str, Any]) -> Any:
        if id(value) not in self._members:
            self._members[id(value)] = (
                tuple(map(self._identity, value))
                if isinstance(value, list)
                else frozenset(zip(value, map(self._identity, value.values()), strict=True))
            )
        return self._members[id(value)]


def _subtleties(before: Any, after: Any) -> Iterator[str]:
    if ABSENT in (before, after):
        return
    if type(before) is not type(after):
        types = f"{TYPES[type(before)]} against {TYPES[type(after)]}"
        alike = before == after or written(before) == written(after)
        if alike:
            yield f"Only the type differs: {types}."
        elif {type(before), type(after)} != {int, float}:
            yield f"The types differ: {types}."
    elif isinstance(before, str):
        yield from _textual(before, after)
    elif isinstance(before, list) and len(before) == len(after):  # or the walk had gone inside
        yield "The same entries, in a different order."
    elif type(before) is int:
        yield from _numeric(before, after)


def _textual(before: str, after: str) -> Iterator[str]:
    suspects = text.suspects_in(before) + text.suspects_in(after)
    if text.DIRECTIONAL.search(suspects):
        yield "Holds direction-changing characters, which can make text read in another order."
    if _normalized(before) == _normalized(after):
        yield "Only the Unicode form differs: the same letters, encoded in two ways."
    elif "".join(before.split()) == "".join(after.split()):
        yield "Only the white space differs."
    elif suspects and text.INVISIBLE.sub("", before) == text.INVISIBLE.sub("", after):
        yield "Only invisible characters differ."
    elif before.casefold() == after.casefold():
        yield "Only capital letters differ."
    elif len(before) == len(after):
        pairs = list(islice(((a, b) for a, b in zip(before, after, strict=True) if a != b), 4))
        if len(pairs) <= 3 and len(before) > 3:
            for old, new in pairs:
                if not (old + new).isascii():
                    yield f"A character differs: {text.name_of(old)} against {text.name_of(new)}."


def _normalized(value: str) -> str:
    if value.isascii() or _PILE_OF_MARKS.search(value):
        return value
    return unicodedata.normalize("NFC", value)


def _numeric(before: int, after: int) -> Iterator[str]:
    old, new = str(before), str(after)
    if before and after and old.rstrip("0") == new.rstrip("0"):
        small, large = sorted((abs(before), abs(after)))
        yield f"One number is {large // small:,} times the other."
    elif len(old) == len(new) > 8:
        at = next(i for i, (a, b) in enumerate(zip(old, new, strict=True)) if a != b)
        yield f"The numbers first differ at digit {at + 1}: {old[at]} against {new[at]}."
