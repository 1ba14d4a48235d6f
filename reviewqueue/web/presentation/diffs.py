"""Word diffs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import regex
from django.utils.safestring import SafeString
from rapidfuzz.distance import Indel, Levenshtein, Opcodes, Postfix, Prefix

from reviewqueue.web.presentation.text import reveal

_WORD = regex.compile(
    r"""(?V1xs)
    \p{Nd}++(?:[.,]\p{Nd}+)+                                   # a number stays whole
    | [\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+ | \s+   # unspaced scripts go by character
    | \p{Regional_Indicator}{2}                                # \X is quadratic on a run of flags
    | .(?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{Extended_Pictographic})*
    """
)
_SENTENCE = re.compile(r"[^.!?\n。]+[.!?\n。]*|[.!?\n。]+")

# Indel gives the clearer diff, but takes a bit of memory for each pair of words: this is 50 MB.
MOST_WORDS = 20_000
# Levenshtein's time is the number of sentences times the number that differ.
MOST_SENTENCE_STEPS = 1_000_000_000
# Of the sentences that differ, this many characters are then compared word by word.
MOST_REFINED = 400_000
MOST_CHANGES = 2000
# Kept of what both texts start and end with, so that a changed word is seen whole.
MARGIN = 200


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
    pieces = _tidy(_pieces(before, after))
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


def _pieces(before: str, after: str) -> Iterator[Piece]:
    """By word where that is affordable, and otherwise within the sentences that differ."""
    head = max(Prefix.similarity(before, after) - MARGIN, 0)
    tail = max(Postfix.similarity(before[head:], after[head:]) - MARGIN, 0)
    middle = Piece(before[head : len(before) - tail], after[head : len(after) - tail])
    if head:
        yield Piece(before[:head], after[:head])
    yield from _by_words(middle) or _refined(_tidy(_by_sentences(middle) or [middle]))
    if tail:
        yield Piece(before[-tail:], after[-tail:])


def _by_words(piece: Piece) -> list[Piece] | None:
    if (old := _words(piece.before)) is None or (new := _words(piece.after)) is None:
        return None
    return _aligned(old, new, Indel.opcodes(old, new))


def _words(text: str) -> list[str] | None:
    words = [found[0] for found in islice(_WORD.finditer(text), MOST_WORDS + 1)]
    return words if len(words) <= MOST_WORDS else None


def _by_sentences(piece: Piece) -> list[Piece] | None:
    old, new = _SENTENCE.findall(piece.before), _SENTENCE.findall(piece.after)
    most = MOST_SENTENCE_STEPS // max(len(old), len(new), 1)
    distance = Levenshtein.distance(old, new, score_cutoff=most, score_hint=0)
    if distance > most:
        return None
    return _aligned(old, new, Levenshtein.opcodes(old, new, score_hint=distance))


def _refined(sentences: Iterable[Piece]) -> Iterator[Piece]:
    characters = count = 0
    for piece in sentences:
        words = None
        if piece.changed and characters < MOST_REFINED and count < 2 * MOST_CHANGES:
            words = _by_words(piece)
            characters += len(piece.before) + len(piece.after)
        pieces = _tidy(words) if words else [piece]
        count += len(pieces)
        yield from pieces


def _aligned(old: Sequence[str], new: Sequence[str], opcodes: Opcodes) -> list[Piece]:
    return [
        Piece("".join(old[op.src_start : op.src_end]), "".join(new[op.dest_start : op.dest_end]))
        for op in opcodes
    ]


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
