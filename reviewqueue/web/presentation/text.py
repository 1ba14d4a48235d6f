"""Text as HTML in which nothing can hide, reorder its neighbours, or load anything."""

import unicodedata
from collections.abc import Iterator
from html import escape
from itertools import groupby, islice

import regex
from django.utils.safestring import SafeString

# Joiners and selectors are left alone where they shape an emoji or a script that needs them.
_NEEDS_JOINERS = r"\p{Arabic}\p{Devanagari}\p{Bengali}\p{Malayalam}\p{Sinhala}\p{Kannada}\p{Telugu}"
_SHAPING = (
    r"(?<=\p{Emoji})(?:(?<![0-9#*])[\ufe0e\ufe0f]|\ufe0f(?=\u20e3))"
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})"
    rf"|(?<=[{_NEEDS_JOINERS}])[\u200c\u200d](?=[{_NEEDS_JOINERS}])"
)
_UNSEEN = r"[[\p{Cc}\p{Co}\p{DI}\p{Z}\u2800\ufff9-\ufffc]--[\t\n\r ]]"
_PLAIN = b"\t\n" + bytes(range(0x20, 0x7F))
_COULD_BE_INVISIBLE = regex.compile(rf"(?V1){_UNSEEN}|\r")
INVISIBLE = regex.compile(rf"(?V1)(?:(?={_UNSEEN})(?!{_SHAPING}).|\r(?!\n))++")
DIRECTIONAL = regex.compile(r"\p{Bidi_Control}")

# Enough blank space could push the rest of a text out of sight.
GAP_LINES = 6
GAP_SPACES = 200
_GAP = (
    rf"(?<![ \t])(?:(?:[ \t]{{0,{GAP_SPACES - 1}}}+\r?\n){{{GAP_LINES}}}(?:[ \t\r\n]*\n)?"
    rf"|[ \t]{{{GAP_SPACES},}})"
)
_HIDING = regex.compile(rf"(?V1)(?=[^!-~])({_GAP}|{INVISIBLE.pattern})")
_TAGS = range(0xE0020, 0xE007F)  # an invisible copy of ASCII, used to smuggle instructions

# Past this many, marks are plain text: the page must stay usable whatever it is sent.
STYLED_MARKS = 500
NAMED_IN_A_MARK = 100

# A browser takes tens of seconds to lay out a megabyte, so a long text goes in blocks that it can
# leave until they are scrolled to. They end at a line or a word where there is one.
LONG = 20_000
BLOCK = 5000


def reveal(text: str) -> SafeString:
    plain = text.removesuffix("…")  # as a preview ends
    if len(text) < BLOCK and plain.isascii() and plain.isprintable() and "    " not in plain:
        return SafeString(escape(text))
    parts = _parts(text)
    return SafeString("".join(_in_blocks(parts) if len(text) > LONG else parts))


def clipped(text: str, length: int) -> str:
    """Django's `truncatechars` would normalize the text, which hides differences."""
    return text if len(text) <= length else f"{text[:length]}…"


def suspects_in(text: str) -> str:
    """Each character that may be invisible here, once. Far quicker than searching for them."""
    unusual = text.encode().replace(b"\r\n", b"").translate(None, _PLAIN).decode()
    return "".join(_COULD_BE_INVISIBLE.findall("".join(set(unusual))))


def _may_have_a_gap(text: str) -> bool:
    spaced = text.replace("\t", " ").replace("\r", "")
    return " " * GAP_SPACES in spaced or (
        spaced.count("\n") >= GAP_LINES and "\n" * GAP_LINES in spaced.replace(" ", "")
    )


def _parts(text: str) -> Iterator[str]:
    # What is plain and what hides, by turns.
    runs = _HIDING.split(text) if suspects_in(text) or _may_have_a_gap(text) else [text]
    cut = min(len(runs) - 1, 2 * STYLED_MARKS)
    styled, rest = runs[:cut], runs[cut:]
    for plain, hiding in zip(styled[::2], styled[1::2], strict=True):
        yield from _stretches(plain)
        yield _in_place_of(hiding, mark(*_describe(hiding)))
    labels = {run: _in_place_of(run, f"⟨{_describe(run)[0]}⟩") for run in set(rest[1::2])}
    rest[1::2] = map(labels.__getitem__, rest[1::2])
    yield from _stretches("".join(rest))


def _in_place_of(run: str, shown: str) -> str:
    return f"\n{shown}\n" if run.endswith("\n") else shown


def _stretches(text: str) -> Iterator[str]:
    start = 0
    while (limit := start + BLOCK) < len(text):
        end = text.rfind("\n", start, limit) + 1 or text.rfind(" ", start, limit) + 1 or limit
        yield escape(text[start:end])
        start = end
    yield escape(text[start:])


def _in_blocks(parts: Iterator[str]) -> Iterator[str]:
    yield '<span class="block">'
    size = 0
    for part in parts:
        if size > BLOCK:
            yield '</span><span class="block">'
            size = 0
        yield part
        size += len(part)
    yield "</span>"


def mark(label: str, title: str) -> str:
    return f'<span class="unseen" title="{escape(title)}">{escape(label)}</span>'


def name_of(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()


def _describe(run: str) -> tuple[str, str]:
    if run.endswith("\n"):
        return f"{run.count(chr(10)) - 1:,} blank lines", "Blank lines, shown folded"
    if run[0] in " \t":
        return f"{len(run):,} spaces", "White space, shown folded"
    labels, unnamed = [], len(run)
    groups = groupby(run, lambda each: "" if ord(each) in _TAGS else each)
    for key, group in islice(groups, NAMED_IN_A_MARK):
        same = "".join(group)
        unnamed -= len(same)
        if not key:
            labels.append("hidden text: " + "".join(chr(ord(each) - 0xE0000) for each in same))
        else:
            labels.append(f"U+{ord(key):04X}" + (f" \u00d7{len(same):,}" if len(same) > 1 else ""))
    if unnamed:
        labels.append(f"and {unnamed:,} more")
    return " ".join(labels), f"Invisible character: {name_of(run[0])}"
