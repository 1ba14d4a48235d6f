from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.domain import searching, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import erasing
from reviewqueue.domain.audit.erasing import Criteria
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Erased, Invalid
from reviewqueue.models import Action, Adjudication, Event, Item, Line, Tenant
from tests.audit import story as stories
from tests.audit.story import SECRET, problem, tables_holding
from tests.support import build
from tests.support.api import Api, refusal


def erase(tenant, **criteria):
    wanted = Criteria(**criteria or {"arrived_before": timezone.now()})
    return erasing.erase(tenant, wanted, by=OPERATOR, newest=erasing.preview(tenant, wanted).newest)


def erased():
    return set(Item.objects.exclude(erased_at=None).values_list("public_id", flat=True))


def test_nothing_that_was_written_or_could_give_it_away_is_left(monkeypatch, tenant, story):
    monkeypatch.setattr(erasing, "BATCH", 5)
    Tenant.objects.update(undo_window=timedelta(minutes=1))
    undoable = Choice(Action.APPROVE, None, edit=SECRET, reason=SECRET)
    voting.cast(tenant.memberships.first(), story["pending"].pk, undoable)
    guessable = [story["won"].salt, story["won"].line.key, Adjudication.objects.first().digest]
    tables = {"item", "case", "line", "adjudication", "note", "vote", "searchentry"}
    assert tables_holding(SECRET) == tables

    assert erase(tenant) == len(story)
    searching.catch_up()
    assert [tables_holding(each) for each in (SECRET, *guessable)] == [set()] * 4
    assert problem(tenant) == ""


def test_what_was_open_is_withdrawn_as_the_preview_said(tenant, story):
    mirrored = build.decided(build.case(tenant, bridge="review.db"))
    preview = erasing.preview(tenant, Criteria(arrived_before=timezone.now()))
    erase(tenant)
    withdrawn = {name for name, item in story.items() if build.fresh(item).status == "withdrawn"}
    assert withdrawn == {"pending", "edited", "approved", "agreed", "half agreed", "open"}
    assert (preview.count, preview.open) == (len(story) + 1, len(withdrawn))
    assert build.fresh(mirrored).status == "approved"


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({"id": "rejected"}, {"rejected"}),
        ({"id": "won-b"}, {"won-a"}),
        ({"request_id": "mine"}, {"extra"}),
        ({"subject": f"kept {SECRET}"}, {"kept-a"}),
        ({"agent": f"agent {SECRET}"}, {"open-a", "won-a", "kept-a", "gone-a"}),
        ({"agent": f"agent {SECRET}", "id": "won-a"}, {"won-a"}),
        ({"agent": "another", "id": "won-a"}, set()),
    ],
)
def test_only_this_tenants_matches_are_erased(tenant, other_tenant, story, criteria, expected):
    for each in (tenant, other_tenant):
        build.case(each, case_id="extra", request_id="mine")
    stories.line(other_tenant, "kept", "a", "b")
    assert erase(tenant, **criteria) == len(expected)
    assert erased() == expected
    assert not other_tenant.items.exclude(erased_at=None).exists()


def test_no_criteria_is_not_everything(tenant, story):
    with pytest.raises(Invalid):
        erasing.erase(tenant, Criteria(), by=OPERATOR, newest=10**9)
    assert erased() == set()


def test_what_arrives_after_the_preview_is_spared(tenant):
    build.case(tenant, case_id="seen", request_id="r")
    preview = erasing.preview(tenant, Criteria(request_id="r"))
    build.case(tenant, case_id="unseen", request_id="r")
    erasing.erase(tenant, preview.criteria, by=OPERATOR, newest=preview.newest)
    assert erased() == {"seen"}


def test_the_ledger_says_who_erased_each_item_once(tenant):
    line = build.conflict(tenant)
    assert [erase(tenant, subject="acme"), erase(tenant, id=line.public_id)] == [1, 0]
    events = Event.objects.values_list("action", "actor", "item", "detail")
    assert list(events) == [("erased", "command line", line.pk, {"by": "subject"})]


def test_verdicts_are_delivered_as_they_would_have_been(tenant, story):
    build.decided(stories.line(tenant, "denied", "a"), "incumbent")
    api = Api(tenant)
    before = api.get("/deliveries").json()["items"]
    erase(tenant)
    withdrawn, *after = api.get("/deliveries").json()["items"]
    assert after == before
    assert [each["winner"]["claim_ref"] for each in after] == ["ref-b", "ref-live"]
    assert [each["verdict"] for each in withdrawn["verdicts"]] == ["Unknown"] * 3


def test_neither_a_repeat_nor_a_report_brings_the_text_back(tenant, story):
    api = Api(tenant, "submit", "read")
    release = {"reviewer_id": "ana", "release_id": "r"}
    assert api.post("/cases/approved/release", release, key="k").status_code == 200
    erase(tenant)
    for again in (
        lambda: stories.case(tenant, "pending"),
        lambda: stories.line(tenant, "won", "b"),
    ):
        with pytest.raises(Erased):
            again()
    assert refusal(api.post("/cases/approved/release", release, key="k")) == (410, "erased")
    report = {"delivery_id": story["won"].pk, "state": "applied", "belief": {"value": SECRET}}
    api.post("/deliveries", {"items": [report]})
    assert build.fresh(story["won"]).delivery == "applied"
    assert tables_holding(SECRET) == set()


def test_erased_lines_do_not_become_one_line(tenant, story):
    erase(tenant)
    assert len(set(Line.objects.values_list("key"))) == 4


def test_criteria_do_not_show_what_they_match():
    assert SECRET not in repr(replace(Criteria(), agent=SECRET, subject=SECRET, request_id=SECRET))


def test_retention_erases_what_is_older_and_by_default_nothing(tenant, other_tenant):
    for each, name, days in ((tenant, "old", 31), (tenant, "new", 29), (other_tenant, "kept", 999)):
        item = build.case(each, case_id=name)
        Item.objects.filter(pk=item.pk).update(created_at=timezone.now() - timedelta(days))
    Tenant.objects.filter(pk=tenant.pk).update(retention=timedelta(30))
    assert [erasing.apply_retention(), erasing.apply_retention()] == [1, 0]
    assert erased() == {"old"}
    assert Event.objects.values_list("actor", "detail").get() == ("system", {"by": "retention"})
