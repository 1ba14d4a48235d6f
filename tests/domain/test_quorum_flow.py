"""An item that needs two people always has someone who can move it on."""

import pytest

from reviewqueue.domain import leases, routing, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Escalated, Stale
from reviewqueue.models import Action
from tests.support import build


@pytest.fixture
def tenant(db):
    return build.tenant(approvals={"medium": 2})


def approve(member, item, **choice):
    voting.cast(member, item.pk, Choice(Action.APPROVE, None, **choice))
    return build.fresh(item).status


def page(member, item):
    return build.signed_in(member).get(item.get_absolute_url()).text


def test_a_voter_who_looks_again_does_not_keep_it_from_the_next(tenant, reviewer, colleague):
    item = build.case(tenant)
    approve(reviewer, item)

    assert "Take my vote back" in page(reviewer, item)
    assert leases.next_item(colleague) == item


def test_a_voter_to_whom_it_is_assigned_can_skip_it_or_hand_it_on(tenant, reviewer, colleague):
    item = build.case(tenant)
    approve(reviewer, item)
    routing.assign(item, reviewer.user, by=colleague)

    html = page(reviewer, item)

    assert ('value="skip"' in html, "hand-over" in html, 'value="approve"' in html) == (
        True,
        True,
        False,
    )


def test_an_escalation_holds_until_every_manager_has_voted(tenant, reviewer, manager):
    alone, shared = build.case(tenant), build.case(tenant)
    for item in (alone, shared):
        routing.escalate(item, by=reviewer)
    approve(manager, alone)
    build.member(tenant, "max", "manager")
    approve(manager, shared)

    assert approve(reviewer, alone) == "approved"
    with pytest.raises(Escalated):
        approve(reviewer, shared)


def test_a_manager_can_hand_back_what_was_escalated_after_their_vote(tenant, reviewer, manager):
    item = build.case(tenant)
    approve(manager, item)
    routing.escalate(item, by=reviewer)

    assert "hand-over" in page(manager, item)


def test_where_only_editing_is_allowed_the_second_person_can_agree(tenant, reviewer, colleague):
    item = build.case(tenant, context={"actions": ["edit"]})

    assert [approve(reviewer, item, edit="Better"), approve(colleague, item)] == [
        "pending",
        "approved",
    ]


def test_a_managers_vote_sent_twice_does_not_settle_the_dispute_it_began(tenant, reviewer, manager):
    item = build.conflict(tenant)
    voting.cast(reviewer, item.pk, Choice(Action.INCUMBENT, item.version))
    sent = Choice(Action.CHALLENGER, item.version)
    voting.cast(manager, item.pk, sent)

    with pytest.raises(Stale):
        voting.cast(manager, item.pk, sent)
    assert build.fresh(item).is_pending


def test_the_votes_that_made_a_dispute_cannot_be_taken_back(tenant, reviewer, manager):
    item = build.conflict(tenant)
    voting.cast(manager, item.pk, Choice(Action.CHALLENGER, None))
    dissent = voting.cast(reviewer, item.pk, Choice(Action.INCUMBENT, None))

    assert voting.undo(reviewer, [dissent.pk]) == []
    assert "Take my vote back" not in page(reviewer, item)
