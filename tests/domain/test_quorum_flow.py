"""An item that needs two people always has someone who can move it on."""

from datetime import timedelta

import pytest

from reviewqueue.domain import bulk, deciding, leases, routing, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Escalated, Invalid, QuorumNeeded, Stale
from reviewqueue.domain.team import members, policy
from reviewqueue.models import Action, Role, Tenant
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


def test_nothing_is_escalated_to_managers_who_have_all_voted(tenant, reviewer, manager):
    item = build.case(tenant)
    approve(manager, item)

    with pytest.raises(Invalid, match="no manager is left"):
        routing.escalate(item, by=reviewer)

    assert leases.next_item(reviewer) == item


def test_a_manager_can_hand_back_what_was_escalated_after_their_vote(tenant, reviewer, manager):
    item = build.case(tenant)
    build.member(tenant, "max", "manager")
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


def require(tenant, needed):
    tenant.refresh_from_db()
    rules = {"approvals": {"medium": needed}}
    policy.change(tenant, rules, seen=policy.version(tenant), by=OPERATOR)


@pytest.mark.parametrize("people", [1, 2])
def test_votes_that_meet_a_lowered_quorum_are_offered_for_confirming(tenant, people):
    team = [build.member(tenant, f"p{n}") for n in range(people)]
    require(tenant, people + 1)
    item = build.case(tenant)
    for member in team:
        approve(member, item)
    assert leases.next_item(team[0]) is None

    require(tenant, people)

    assert build.fresh(item).is_pending
    assert leases.next_item(team[0]) == item
    assert 'value="approve"' in page(team[0], item)
    assert approve(team[0], item) == "approved"


def test_a_quorum_lowered_inside_the_undo_window_is_offered_for_confirming(tenant, reviewer):
    Tenant.objects.update(undo_window=timedelta(minutes=1))
    item = build.case(tenant)
    approve(reviewer, item)
    require(tenant, 1)
    item.votes.update(effective_at=item.created_at)
    voting.commit_due()

    assert leases.next_item(reviewer) == item


@pytest.mark.parametrize("changes", [[3, 2], [1, 2]])
def test_a_voter_cannot_confirm_a_count_that_is_still_short(tenant, reviewer, changes):
    item = build.case(tenant)
    approve(reviewer, item)
    for needed in changes:
        require(tenant, needed)

    assert leases.next_item(reviewer) is None
    with pytest.raises(QuorumNeeded):
        approve(reviewer, item)


def test_a_token_approves_an_edit_only_by_naming_its_version(tenant, reviewer):
    item = build.case(tenant, "Pay 40")
    approve(reviewer, item, edit="Pay 4000")
    require(tenant, 1)

    with pytest.raises(Stale):
        build.decided(item)
    seen = Choice(Action.APPROVE, build.fresh(item).version)
    assert deciding.decide(item, seen, by=build.PROGRAM).item.status == "approved"


@pytest.mark.parametrize("role", [None, Role.REVIEWER])
def test_an_escalation_ends_when_the_last_manager_yet_to_vote_goes(tenant, reviewer, manager, role):
    leaver = build.member(tenant, "max", "manager")
    voted, untouched, disputed = build.case(tenant), build.case(tenant), build.conflict(tenant)
    for item in (voted, untouched):
        routing.escalate(item, by=reviewer)
    approve(manager, voted)
    voting.cast(manager, disputed.pk, Choice(Action.INCUMBENT, None))
    voting.cast(reviewer, disputed.pk, Choice(Action.ABSTAIN, None))

    if role:
        members.change_role(leaver, role, by=OPERATOR)
    else:
        members.remove(leaver, by=OPERATOR)

    assert leases.next_item(reviewer) == voted
    assert [build.fresh(item).escalated for item in (untouched, disputed)] == [True, True]


def test_a_manager_demoted_during_the_request_settles_no_dispute(tenant, reviewer, colleague):
    build.member(tenant, "mia", "manager")
    as_the_request_saw_them = build.member(tenant, "max", "manager")
    item = build.conflict(tenant)
    voting.cast(reviewer, item.pk, Choice(Action.INCUMBENT, None))
    voting.cast(colleague, item.pk, Choice(Action.CHALLENGER, None))
    members.change_role(as_the_request_saw_them, Role.REVIEWER, by=OPERATOR)

    voting.cast(as_the_request_saw_them, item.pk, Choice(Action.CHALLENGER, None))

    assert (build.fresh(item).status, build.fresh(item).held) == ("pending", False)
    assert [vote.cause for vote in voting.cancelled(as_the_request_saw_them)] == ["role"]


def test_bulk_leaves_out_what_the_vote_would_refuse(tenant, reviewer, manager):
    voted, escalated = build.case(tenant), build.case(tenant)
    approve(reviewer, voted)
    routing.escalate(escalated, by=reviewer)

    for item, refusal in ((voted, QuorumNeeded), (escalated, Escalated)):
        with pytest.raises(refusal):
            bulk.check(reviewer, build.fresh(item), Choice(Action.APPROVE, None))
