"""Word diffs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import regex
from django.utils.safestring import SafeString
from rapidfuzz.distance import Indel, Levenshtein, Opcodes

from reviewqueue.web.presentation.text import reveal

_WORD = regex.compile(
    r"""(?V1xs)
    \p{Nd}++(?:[.,]\p{Nd}+)+                                   # a number stays whole
    | [\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+ | \s+   # unspaced scripts go by character
    | \p{Regional_Indicator}{2}                                # \X is quadratic on a run of flags
    | .(?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{Extended_Pictographic})*
    """
)
_SENTENCE = regex.compile(r"[^.!?\n。]*[.!?\n。]+|[^.!?\n。]+")

# Indel gives the clearer diff, but takes a bit of memory for each pair of tokens: this is 50 MB.
MOST_PAIRS = 400_000_000
# Levenshtein takes little memory, so there the limit is time.
MOST_SENTENCE_PAIRS = 25 * MOST_PAIRS
MOST_CHANGES = 2000


@dataclass(frozen=True)
class Piece:
    """A stretch of both texts: unchanged when its two sides are equal."""

    before: str
    after: str

    @property
    def changed(self) -> bool:
        return self.before != self.after


def compare(before: str, after: str) -> list[Piece]:
    """Joining the pieces' sides gives back both texts exactly."""
    pieces = _tidy(_by_words(before, after))
    if len(pieces) > 2 * MOST_CHANGES:
        pieces[2 * MOST_CHANGES :] = [_joined(pieces[2 * MOST_CHANGES :])]
    return pieces


def inline(before: str, after: str) -> SafeString:
    """Both texts in one, with deletions and insertions."""
    return SafeString(
        "".join(
            wrap("del", each.before) + wrap("ins", each.after)
            if each.changed
            else reveal(each.after)
            for each in compare(before, after)
        )
    )


def wrap(tag: str, text: str) -> str:
    return f"<{tag}>{reveal(text)}</{tag}>" if text else ""


def _by_words(before: str, after: str) -> Iterator[Piece]:
    """By word where that is affordable, and otherwise within the sentences that differ."""
    if pieces := _words(before, after):
        yield from pieces
        return
    sentences = _align(before, after, _SENTENCE, Levenshtein.opcodes, MOST_SENTENCE_PAIRS)
    for piece in _tidy(sentences or [Piece(before, after)]):
        yield from (piece.changed and _words(piece.before, piece.after)) or [piece]


def _words(before: str, after: str) -> list[Piece] | None:
    return _align(before, after, _WORD, Indel.opcodes, MOST_PAIRS)


def _align(
    before: str, after: str, token: "regex.Pattern[str]", opcodes: Callable[..., Opcodes], most: int
) -> list[Piece] | None:
    old, new = token.findall(before), token.findall(after)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    if (len(old) - head - tail) * (len(new) - head - tail) > most:
        return None
    return [
        Piece("".join(old[op.src_start : op.src_end]), "".join(new[op.dest_start : op.dest_end]))
        for op in opcodes(old, new)
    ]


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (i for i, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _tidy(pieces: Iterable[Piece]) -> list[Piece]:
    """Join neighbouring changes, across a lone space too, so that a phrase reads as a phrase."""
    found = list(pieces)

    def in_a_change(index: int) -> bool:
        between = 0 < index < len(found) - 1 and found[index].before == " "
        return found[index].changed or (
            between and found[index - 1].changed and found[index + 1].changed
        )

    runs = groupby(range(len(found)), in_a_change)
    return [_joined([found[index] for index in run]) for _, run in runs]


def _joined(pieces: Sequence[Piece]) -> Piece:
    return Piece("".join(each.before for each in pieces), "".join(each.after for each in pieces))
