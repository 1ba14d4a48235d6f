"""Two JSON values side by side, and the differences between them that an eye would miss."""

import json
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.utils.safestring import SafeString

from reviewqueue.web.presentation import diffs, text

MOST_FIELDS = 100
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


@dataclass(frozen=True)
class FieldChange:
    path: str
    before: str | None  # None where the field is absent
    after: str | None


@dataclass(frozen=True)
class Comparison:
    before: SafeString
    after: SafeString
    subtleties: list[str]
    fields: list[FieldChange]
    more_fields: bool


def compare(before: Any, after: Any) -> Comparison:
    changes = list(islice(_changes(before, after, ""), MOST_FIELDS + 1))
    subtleties = [
        f"In {path}: {note[0].lower()}{note[1:]}" if path else note
        for path, old, new in changes[:MOST_FIELDS]
        for note in _subtleties(old, new)
    ]
    if not changes:
        subtleties.append("The values are identical; only their sources differ.")
    pieces = diffs.compare(written(before), written(after))
    # Marking every word of two unrelated values would say nothing.
    related = any(not piece.changed and piece.after.strip() for piece in pieces)
    return Comparison(
        before=_marked([(p.before, p.changed and related) for p in pieces]),
        after=_marked([(p.after, p.changed and related) for p in pieces]),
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
    # Indenting can multiply the size of a deep value, so a huge one is left flat.
    return _exact(value, indent=2) if 48 < len(line) < 100_000 else line


def kind_of(value: Any) -> str:
    return TYPES[type(value)].removeprefix("a ").removeprefix("an ")


def _exact(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, indent=indent)


def _compact(value: Any) -> str | None:
    return None if value is ABSENT else _exact(value)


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


def _changes(before: Any, after: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            inner = f"{path}.{key}" if path else key or '""'
            yield from _changes(before.get(key, ABSENT), after.get(key, ABSENT), inner)
    elif _compact(before) == _compact(after):  # not ==, to which 70, 70.0, 1 and true are alike
        return
    elif _in_step(before, after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _changes(old, new, f"{path}[{index}]")
    else:
        yield path, before, after


def _in_step(before: Any, after: Any) -> bool:
    lists = isinstance(before, list) and isinstance(after, list)
    return lists and len(before) == len(after) and not _reordered(before, after)


def _reordered(before: list[Any], after: list[Any]) -> bool:
    return sorted(map(_exact, before)) == sorted(map(_exact, after))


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
    elif isinstance(before, list) and _reordered(before, after):
        yield "The same entries, in a different order."
    elif type(before) is int:
        yield from _numeric(before, after)


def _textual(before: str, after: str) -> Iterator[str]:
    if text.DIRECTIONAL.search(before + after):
        yield "Holds direction-changing characters, which can make text read in another order."
    if unicodedata.normalize("NFC", before) == unicodedata.normalize("NFC", after):
        yield "Only the Unicode form differs: the same letters, encoded in two ways."
    elif "".join(before.split()) == "".join(after.split()):
        yield "Only the white space differs."
    elif text.INVISIBLE.sub("", before) == text.INVISIBLE.sub("", after):
        yield "Only invisible characters differ."
    elif before.casefold() == after.casefold():
        yield "Only capital letters differ."
    elif len(before) == len(after):
        pairs = list(islice(((a, b) for a, b in zip(before, after, strict=True) if a != b), 4))
        if len(pairs) <= 3 and len(before) > 3:
            for old, new in pairs:
                if not (old + new).isascii():
                    yield f"A character differs: {text.name_of(old)} against {text.name_of(new)}."


def _numeric(before: int, after: int) -> Iterator[str]:
    old, new = str(before), str(after)
    if before and after and old.rstrip("0") == new.rstrip("0"):
        small, large = sorted((abs(before), abs(after)))
        yield f"One number is {large // small:,} times the other."
    elif len(old) == len(new) > 8:
        at = next(i for i, (a, b) in enumerate(zip(old, new, strict=True)) if a != b)
        yield f"The numbers first differ at digit {at + 1}: {old[at]} against {new[at]}."
