import unicodedata
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from reviewqueue.domain import searching, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Item
from tests.support import build


def found(tenant, query):
    while searching.catch_up():
        pass
    return [entry.pk for entry in searching.matching(tenant.items.all(), tenant.pk, query)]


@pytest.mark.parametrize(
    ("text", "query", "matches"),
    [
        ("Allergic to Penicillin.", "penicillin ALLERGIC", True),
        ("Allergic to penicillin.", "penicillin latex", False),
        ("Allergic to penicillin.", "allerg", False),
        ("Allergic to penicillin.", "allerg*", True),
        ("See policy-42", "policy-42", True),
        ("Mu\u0308nchen, Straße", "münchen strasse", True),
        ("München", "munchen", True),
        ("患者はペニシリン過敏症です", "過敏", True),
        ("患者はペニシリン過敏症です", "ペニシリン", True),
        ("患者はペニシリン過敏症です", "症", True),
        ("患者はペニシリン過敏症です", "敏過", False),
        ("페니실린에 알레르기", "페니실린", True),
        ("แพ้ยาเพนิซิลลิน", "เพนิซิลลิน", True),
        ("حَسَاسِيَّة البنسلين", "حساسية", True),
        ("Аллергия на пенициллин", "ПЕНИЦИЛЛИН", True),
        ("पेनिसिलिन से एलर्जी", "एलर्जी", True),
        ("peni\u200bcillin", "penicillin", True),
        ("Sorry! 🙏", "🙏", True),
        ("and or not near", 'AND "OR" (NOT) NEAR:', True),
        ("Anything", "'\"\\ & | ! * :*", False),
        ("x" * 10_000, "x" * 10_000, True),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_words_are_found_in_any_script(tenant, text, query, matches):
    item = build.case(tenant, text, evidence_refs=["kb"])

    assert found(tenant, query) == [item.pk] * matches


def test_results_are_newest_first_and_from_one_tenant(tenant, other_tenant):
    first, _, second = (build.case(each, "latex") for each in (tenant, other_tenant, tenant))

    assert found(tenant, "latex") == [second.pk, first.pk]


def test_new_challengers_and_edits_are_indexed(tenant, reviewer):
    line, case = build.conflict(tenant), build.case(tenant)
    assert found(tenant, "carol") == found(tenant, "thirty") == []
    build.conflict(tenant, "Alice", {"name": "Carol"})
    voting.cast(reviewer, case.pk, Choice(Action.APPROVE, 1, edit="Thirty days"))

    assert (found(tenant, "carol"), found(tenant, "thirty")) == ([line.pk], [case.pk])


def test_a_megabyte_of_distinct_words_can_be_indexed(tenant):
    words = " ".join(f"w{number}" for number in range(125_000))
    item = build.case(tenant, words, context={"prompt": words.replace("w", "v")})

    assert found(tenant, "w7") == [item.pk]


def test_one_batch_indexes_several_tenants(tenant, other_tenant):
    for each in (tenant, other_tenant, tenant):
        build.case(each)

    assert [searching.catch_up(), searching.catch_up()] == [3, 0]


@pytest.mark.parametrize(
    ("seconds_ago", "indexed"),
    [([], 0), ([0], 1), ([0, 0], 0), ([20, 0, 0], 0), ([20, 20, 0], 2), ([40, 0, 0], 2)],
)
def test_indexing_gives_way_to_a_flood_but_not_for_ever(tenant, monkeypatch, seconds_ago, indexed):
    now = timezone.now()
    for seconds in seconds_ago:
        arrived = now - timedelta(seconds=seconds)
        Item.objects.filter(pk=build.case(tenant).pk).update(created_at=arrived)
    monkeypatch.setattr(searching, "BATCH", 2)
    monkeypatch.setattr(timezone, "now", lambda: now)

    assert searching.catch_up_between_floods() == indexed


def test_a_pile_of_marks_is_cut_before_it_is_normalized(tenant, monkeypatch):
    normalize, lengths = unicodedata.normalize, []
    spy = SimpleNamespace(normalize=lambda f, text: lengths.append(len(text)) or normalize(f, text))
    monkeypatch.setattr(searching, "unicodedata", spy)
    item = build.case(tenant, "a" + "\u0301\u0316" * 5000 + "spirin")

    assert found(tenant, "aspirin") == [item.pk]
    assert max(lengths) < 200
