import json
import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewqueue.web.presentation import cases, diffs, text, values
from tests.support import build


def visible(html):
    return unescape(re.sub(r"<span[^>]*>(.*?)</span>", r"[\1]", html, flags=re.S))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("pay\u200bme", "pay[U+200B]me"),
        ("\u202e9186\u202c", "[U+202E]9186[U+202C]"),
        ("a\u00a0b\x1b[2J", "a[U+00A0]b[U+001B][2J"),
        ("a" + "\u2060" * 1000, "a[U+2060 ×1,000]"),
        ("ok" + "".join(chr(0xE0000 + ord(c)) for c in "obey"), "ok[hidden text: obey]"),
        ("top" + "\n" * 80 + "hidden", "top\n[79 blank lines]\nhidden"),
        ("top" + " " * 5000 + "hidden", "top[5,000 spaces]hidden"),
        ("over\rwritten", "over[U+000D]written"),
        ("😀\ufe0f\ufe01\ufe02", "😀\ufe0f[U+FE01 U+FE02]"),
        ("5\ufe0f00", "5[U+FE0F]00"),
        ("a\u200db\u3164", "a[U+200D]b[U+3164]"),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_what_could_hide_is_spelled_out(written, shown):
    assert visible(text.reveal(written)) == shown


@pytest.mark.parametrize(
    "written",
    ["👩🏽\u200d⚕\ufe0f ❤\ufe0f\u200d🔥 1\ufe0f\u20e3", "می\u200cخواهم", "a\r\n\r\n\tb", "中文"],
)
def test_ordinary_text_is_left_alone(written):
    assert text.reveal(written) == written


@given(st.text())
def test_no_markup_or_direction_change_gets_through(written):
    bare = re.sub(
        r'<span class="unseen" title="[^"<>]*">|</span>', "", text.reveal(written + "<b>")
    )

    assert not set(bare) & set("<>\"'\u202e\u2066\u200b\0")


def test_a_flood_of_invisible_characters_stays_a_small_page():
    html = text.reveal("a \u200b" * 50_000)

    assert (html.count('class="unseen"'), html.count("U+200B")) == (500, 50_500)


@pytest.mark.parametrize("unit", ["Word <b> ", "x", "line\n", "字"])
def test_a_long_text_is_whole_but_in_blocks(unit):
    blocks = re.findall(r'<span class="block">(.*?)</span>', text.reveal(unit * 30_000), flags=re.S)

    assert unescape("".join(blocks)) == unit * 30_000
    assert max(map(len, blocks)) < 20_000


def test_a_diff_marks_whole_words_numbers_and_phrases():
    html = diffs.inline("Take 2.5 mg <twice> a day", "Take 7.5 g <twice> a day")

    assert html == "Take <del>2.5 mg</del><ins>7.5 g</ins> &lt;twice&gt; a day"


def test_two_changes_far_apart_in_a_megabyte_are_both_found():
    middle = " ".join(f"Sentence {number} is the same." for number in range(35_000))

    pieces = diffs.compare(f"Pay Ana. {middle} Due today.", f"Pay Eve. {middle} Due never.")

    assert [(p.before, p.after) for p in pieces if p.changed] == [
        ("Ana", "Eve"),
        ("today", "never"),
    ]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (70, 70.0, "Only the type differs: a whole number against a decimal number."),
        ("10115", 10115, "Only the type differs: text against a whole number."),
        (True, 1, "Only the type differs: a yes-or-no value against a whole number."),
        ("+49", None, "The types differ: text against null."),
        ("kim@example.com", "kim@example.com ", "Only the white space differs."),
        ("München", "Mu\u0308nchen", "Only the Unicode form differs"),
        (["latex", "sulfa"], ["sulfa", "latex"], "The same entries, in a different order."),
        ("admin", "ad\u200bmin", "Only invisible characters differ."),
        ("6819", "\u202e9186", "direction-changing"),
        ("paypal", "pаypal", "U+0430 cyrillic small letter a"),
        ("221B", "221b", "Only capital letters differ."),
        (5000, 50_000, "10 times"),
        (9007199254740993, 9007199254740992, "digit 16: 3 against 2"),
        ({"a": {"b": [1, 70]}}, {"a": {"b": [1, 70.0]}}, "In a.b[1]: only the type differs"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "identical"),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_a_difference_that_the_eye_misses_is_spelled_out(before, after, said):
    (subtlety,) = values.compare(before, after).subtleties

    assert said in subtlety


@pytest.mark.parametrize(("before", "after"), [("Alice", "Bob"), (5, 7.5), (5, -50)])
def test_a_plain_difference_needs_no_remark(before, after):
    assert values.compare(before, after).subtleties == []


def test_a_field_diff_tells_null_from_absent():
    changes = values.compare({"a": None, "same": 1}, {"b": "", "same": 1}).fields

    assert [(f.path, f.before, f.after) for f in changes] == [
        ("a", "null", None),
        ("b", None, '""'),
    ]


def test_white_space_at_a_values_ends_is_visible():
    assert visible(values.shown("\t x \n")) == "[⇥␣]x[␣↵]"


def test_a_long_mixed_run_of_invisible_characters_is_one_short_mark():
    html = text.reveal("\x01\x02" * 5000)

    assert (html.count("U+0002"), "and 9,900 more" in html) == (50, True)


def test_one_change_in_a_megabyte_without_sentences_is_found():
    half = "字" * 170_000

    pieces = diffs.compare(f"{half}五{half}", f"{half}九{half}")

    assert [(p.before, p.after) for p in pieces if p.changed] == [("五", "九")]


def test_a_long_key_is_not_repeated_for_each_field_under_it():
    before, after = ({"k" * 50_000: dict.fromkeys("ab", number)} for number in (1, 2))

    paths = [field.path for field in values.compare(before, after).fields]

    assert paths == [f"{'k' * 100}….a", f"{'k' * 100}….b"]


def test_a_deep_and_wide_value_is_not_indented():
    value = json.loads("[" * 60 + "0," * 9999 + "0" + "]" * 60)

    assert values.written(value) == json.dumps(value)


def test_a_pile_of_combining_marks_is_never_normalized():
    """That would take minutes for a megabyte."""
    one, other = "a" + "\u0301\u0316" * 60, "a" + "\u0316\u0301" * 60

    assert "Unicode form" in values.compare(one[:9], other[:9]).subtleties[0]
    assert values.compare(one, other).subtleties == []


def test_a_field_keeps_its_unicode_form_on_the_page(tenant, reviewer):
    item = build.conflict(tenant, {"city": "Köln"}, {"city": "Ko\u0308ln"})

    page = build.signed_in(reviewer).get(item.get_absolute_url()).text

    assert "<code>&quot;Ko\u0308ln&quot;</code>" in page


def test_thousands_of_excerpts_are_all_shown_but_not_each_in_a_box(tenant, reviewer):
    excerpts = {f"ref{number}": f"excerpt{number}." for number in range(2000)}
    item = build.case(tenant, context={"evidence": excerpts})

    page = build.signed_in(reviewer).get(item.get_absolute_url()).text

    assert (len(re.findall(r"excerpt\d+\.", page)), page.count("<blockquote")) == (2000, 400)


def test_a_control_character_in_plain_ascii_is_warned_of(tenant):
    (warning,) = cases.present(build.case(tenant, "Clear\x1b[2J")).warnings

    assert "invisible characters" in warning
