import json
import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewqueue.web.presentation import diffs, text, values
from tests.properties import examples, json_values

WORDS = ["a", "be", " ", "\n", ".", "字", "。", "e\u0301", "1.5", "<b>", "&amp;", "🇩🇪"]
BLANKS = ["a", " ", "\t", " " * 199, "\n", "\r", "\r\n", "\n\n\n", "\u200b", "\ufe0f", "❤", "\x1b"]
# Small enough for short texts to take every path that a megabyte does.
TIGHT = {"MOST_WORDS": 4, "MOST_SENTENCE_STEPS": 12, "MOST_REFINED": 9, "MOST_CHANGES": 2}


def made_of(parts):
    return st.lists(st.sampled_from(parts), max_size=20).map("".join)


def without(tag, html):
    return unescape(re.sub(r"</?\w+>", "", re.sub(rf"(?s)<{tag}>.*?</{tag}>", "", html)))


@examples(60)
@given(st.tuples(*[made_of(WORDS)] * 4), st.sets(st.sampled_from(sorted(TIGHT))), st.integers(0, 9))
def test_a_diff_holds_both_texts_exactly(parts, tightened, margin):
    head, old, new, tail = parts
    before, after = head + old + tail, head + new + tail
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diffs, "MARGIN", margin)
        for name in tightened:
            patch.setattr(diffs, name, TIGHT[name])
        pieces, html = diffs.compare(before, after), diffs.inline(before, after)

    assert "".join(piece.before for piece in pieces) == before
    assert "".join(piece.after for piece in pieces) == after
    if "unseen" not in html:
        assert (without("ins", html), without("del", html)) == (before, after)


@examples(60)
@given(made_of(BLANKS))
def test_the_quick_look_at_a_text_misses_nothing_that_a_search_finds(written):
    assert text.reveal(written).count('class="unseen"') == len(text._HIDING.findall(written))


@st.composite
def alike(draw):
    """Two values with the same outline, since unrelated ones differ at the root."""

    def vary(value):
        if draw(st.integers(0, 4)) == 4:
            return draw(json_values)
        if isinstance(value, dict):
            return {key: vary(member) for key, member in reversed(value.items())}
        if isinstance(value, list):
            return draw(st.permutations([vary(member) for member in value]))
        return value

    before = draw(json_values)
    return before, vary(before)


@examples(60)
@given(alike())
def test_values_are_called_identical_only_when_their_json_is(pair):
    before, after = (json.dumps(value, sort_keys=True) for value in pair)

    comparison = values.compare(*pair)

    assert ("identical" in "".join(comparison.subtleties)) == (before == after)
    assert all(field.before != field.after for field in comparison.fields)
    if "order" in "".join(comparison.subtleties):
        assert before.count(",") > 0
        assert comparison.fields or sorted(before) == sorted(after)
