"""Text as HTML in which nothing can hide, reorder its neighbours, or load anything."""

import unicodedata
from collections.abc import Iterator
from html import escape
from itertools import groupby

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
INVISIBLE = regex.compile(rf"(?V1)(?:(?={_UNSEEN})(?!{_SHAPING}).|\r(?!\n))+")
DIRECTIONAL = regex.compile(r"\p{Bidi_Control}")

# Enough blank space could push the rest of a text out of sight.
_GAP = r"(?<![ \t])(?:(?P<lines>(?:[ \t]{0,199}+\r?\n){6,})|(?P<spaces>[ \t]{200,}))"
_HIDING = regex.compile(rf"(?V1)(?=[^!-~])(?:{_GAP}|{INVISIBLE.pattern})")
_TAGS = range(0xE0020, 0xE007F)  # an invisible copy of ASCII, used to smuggle instructions

# Past this many, marks are plain text: the page must stay usable whatever it is sent.
STYLED_MARKS = 500


# A browser takes tens of seconds to lay out a megabyte, so a long text goes in blocks that it can
# leave until they are scrolled to. They end at a line or a word where there is one.
LONG = 20_000
BLOCK = 5000
_STRETCH = regex.compile(rf"(?s).{{1,{BLOCK}}}\Z|.{{1,{BLOCK}}}\n|.{{1,{BLOCK}}} |.{{{BLOCK}}}")


def reveal(text: str) -> SafeString:
    plain = text.removesuffix("…")  # as a preview ends
    if len(text) < BLOCK and plain.isascii() and plain.isprintable() and "    " not in plain:
        return SafeString(escape(text))
    parts = _parts(text)
    return SafeString("".join(_in_blocks(parts) if len(text) > LONG else parts))


def _parts(text: str) -> Iterator[str]:
    done = 0
    for count, match in enumerate(_HIDING.finditer(text)):
        yield from map(escape, _STRETCH.findall(text[done : match.start()]))
        label, title = _describe(match)
        shown = mark(label, title) if count < STYLED_MARKS else f"⟨{escape(label)}⟩"
        yield f"\n{shown}\n" if match["lines"] else shown
        done = match.end()
    yield from map(escape, _STRETCH.findall(text[done:]))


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


def _describe(match: "regex.Match[str]") -> tuple[str, str]:
    run = match[0]
    if match["lines"]:
        return f"{run.count(chr(10)) - 1:,} blank lines", "Blank lines, shown folded"
    if match["spaces"]:
        return f"{len(run):,} spaces", "White space, shown folded"
    labels = []
    for key, group in groupby(run, lambda each: "" if ord(each) in _TAGS else each):
        same = "".join(group)
        if not key:
            labels.append("hidden text: " + "".join(chr(ord(each) - 0xE0000) for each in same))
        else:
            labels.append(f"U+{ord(key):04X}" + (f" \u00d7{len(same):,}" if len(same) > 1 else ""))
    return " ".join(labels), f"Invisible character: {name_of(run[0])}"
