import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from reviewqueue.domain import deciding, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import members
from reviewqueue.models import Decision, Membership, Role, Vote
from tests.support import build

REVIEW = "/t/acme/review/"
DISMISS = f"{REVIEW}dismiss/"


def post(who, item, **fields):
    return build.signed_in(who).post(REVIEW, {"item": item.pk, "version": item.version} | fields)


def test_a_decision_answers_with_the_next_item(tenant, reviewer):
    first, _ = build.case(tenant, "First"), build.case(tenant, "Second")

    response = post(reviewer, first, action="approve")

    assert ("Second" in response.text, "First" in response.text) == (True, False)
    assert build.fresh(first).status == "approved"


def test_a_raced_decision_changes_nothing_and_says_who_got_there_first(tenant, reviewer, colleague):
    item = build.case(tenant)
    post(colleague, item, action="reject")

    response = post(reviewer, item, action="approve")

    assert response.status_code == 409
    assert f"ben got to case #{item.pk} first and rejected." in response.text
    assert Decision.objects.count() == 1


def test_a_rival_is_not_told_what_a_vote_in_its_window_says(db):
    tenant = build.tenant(undo=60)
    item = build.case(tenant)
    post(build.member(tenant, "ben"), item, action="reject")

    response = post(build.member(tenant, "ana"), item, action="approve")

    assert f"ben got to case #{item.pk} first." in response.text


def test_a_repeated_decision_changes_nothing(tenant, reviewer):
    item = build.case(tenant)
    post(reviewer, item, action="approve")

    assert "You have already decided" in post(reviewer, item, action="approve").text
    assert Decision.objects.count() == 1


def test_a_stale_decision_shows_the_line_again_with_its_new_challenger(tenant, reviewer):
    build.case(tenant, priority="critical")
    item = build.conflict(tenant)
    build.conflict(tenant, "Alice", "Carol")

    response = post(reviewer, item, action="challenger")

    assert "changed while you were looking" in response.text
    assert "Carol" in response.text
    assert not Decision.objects.exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "approve", "edit": ""},
        {"action": "release"},
        {"action": "challenger"},
        {"action": "reject", "reason": "a\0b"},
        {"action": "request_retry", "retry_budget": "0"},
        {"action": "approve", "version": "x"},
        {},
    ],
    ids=str,
)
def test_a_malformed_decision_is_refused(tenant, reviewer, fields):
    assert post(reviewer, build.case(tenant), **fields).status_code == 422
    assert (Decision.objects.count(), Vote.objects.count()) == (0, 0)


@pytest.mark.parametrize(("item", "status"), [("", 400), ("9" * 30, 400), ("12345", 404)])
def test_a_decision_on_no_item_is_refused(reviewer, item, status):
    form = {"item": item, "version": 1, "action": "approve"}

    assert build.signed_in(reviewer).post(REVIEW, form).status_code == status


def test_a_required_reason_is_asked_for(db):
    tenant = build.tenant(reason_required=True)

    response = post(
        build.member(tenant, "ana"), build.case(tenant), action="reject", panel="reject"
    )

    assert "This tenant requires a reason." in response.text
    assert not Decision.objects.exists()


@pytest.fixture
def ana(db):
    return build.member(build.tenant(undo=60), "ana")


def cancelled_vote(member):
    item = build.case(member.tenant)
    post(member, item, action="approve")
    deciding.withdraw(item, by=build.PROGRAM)
    return item.votes.get()


def told(response):
    return [int(pk) for pk in re.findall(r'name="cancelled" value="(\d+)"', response.text)]


def test_cancellations_with_one_cause_share_a_sentence(ana):
    first, second = cancelled_vote(ana).item_id, cancelled_vote(ana).item_id

    text = strip_tags(build.signed_in(ana).get(REVIEW).text)

    assert f"decisions on #{first}, #{second} did not take effect: the item was withdrawn." in text


def test_dismissing_brings_up_the_cancellations_that_were_not_shown(ana):
    votes = [cancelled_vote(ana).pk for _ in range(voting.TOLD_AT_ONCE + 1)]
    client = build.signed_in(ana)
    shown = told(client.get(REVIEW))

    response = client.post(DISMISS, {"cancelled": shown}, headers={"HX-Request": "true"})

    assert (shown, told(response)) == (votes[:-1], votes[-1:])


def test_dismissing_touches_no_live_vote_and_nobody_elses(ana):
    theirs, item = cancelled_vote(build.member(ana.tenant, "ben")), build.case(ana.tenant)
    post(ana, item, action="approve")

    build.signed_in(ana).post(DISMISS, {"cancelled": [theirs.pk, item.votes.get().pk]})

    assert Vote.objects.count() == 2


@pytest.mark.parametrize(
    ("came_from", "back"),
    [(REVIEW, REVIEW), ("", "/t/acme/"), ("https://elsewhere.invalid/", "/t/acme/")],
)
def test_someone_who_is_now_a_viewer_can_dismiss_and_is_sent_back(ana, came_from, back):
    form = {"cancelled": cancelled_vote(ana).pk}
    Membership.objects.update(role="viewer")

    response = build.signed_in(ana).post(DISMISS, form, headers={"Referer": came_from})

    assert (response["Location"], Vote.objects.count()) == (back, 0)


def test_an_old_undo_form_takes_back_a_new_vote_on_the_same_item(ana):
    item, client, form = build.case(ana.tenant), build.signed_in(ana), {"attempt": "0" * 32}
    for _ in range(2):
        post(ana, build.fresh(item), action="approve")
        assert Vote.objects.count() == 1

        client.post(reverse("undo", args=["acme"]), form)

        assert not Vote.objects.exists()


LOST = "1 of your decisions did not take effect"


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}], ids=["page", "poll"])
def test_a_removed_member_is_told_of_their_own_lost_vote_and_nothing_else(ana, headers):
    client, ben = build.signed_in(ana), build.member(ana.tenant, "ben")
    post(ana, build.case(ana.tenant), action="approve")
    for member in (ana, ben):
        members.remove(member, by=OPERATOR)

    response, home = client.get(REVIEW, headers=headers), client.get("/")

    assert (response.status_code, LOST in response.text, LOST in home.text) == (404, True, True)
    assert "acme" not in (response.text + home.text).lower()
    nowhere = client.get("/t/nowhere/review/", headers=headers)
    assert build.signed_in(ben).get(REVIEW, headers=headers).text == nowhere.text


def test_a_demoted_member_is_told_of_their_lost_vote_by_the_open_pages_poll(ana):
    post(ana, build.case(ana.tenant), action="approve")
    members.change_role(ana, Role.VIEWER, by=OPERATOR)

    response = build.signed_in(ana).get(f"{REVIEW}end/", headers={"HX-Request": "true"})

    assert (response.status_code, LOST in response.text) == (403, True)


def test_signing_in_after_a_post_leads_back_to_a_page(client, ana):
    response = client.post(DISMISS, headers={"Referer": REVIEW})

    assert response["Location"].endswith(f"?next={REVIEW}")


def test_the_address_that_an_undo_leaves_behind_undoes_nothing(ana):
    post(ana, build.case(ana.tenant), action="approve")

    response = build.signed_in(ana).get(f"{REVIEW}undo/")

    assert (response["Location"], Vote.objects.count()) == (REVIEW, 1)
