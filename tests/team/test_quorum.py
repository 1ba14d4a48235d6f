from datetime import timedelta

import pytest

from reviewqueue.domain import leases, lines, voting
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.refusals import Escalated, QuorumNeeded
from reviewqueue.domain.team import members
from reviewqueue.models import Decision, Tenant
from tests.support import build
from tests.support.api import Api, refusal
from tests.support.team import vote


@pytest.fixture
def tenant(db):
    return build.tenant("acme", approvals={"medium": 2, "critical": 3})


def record(item):
    return list(Decision.objects.filter(item=item).order_by("pk").values_list("actor", "action"))


@pytest.mark.parametrize(("priority", "needed"), [("low", 1), ("medium", 2), ("critical", 3)])
def test_it_takes_as_many_people_as_the_priority_needs(tenant, priority, needed):
    item = build.case(tenant, priority=priority)
    statuses = [vote(build.member(tenant, f"p{n}"), item).status for n in range(needed)]
    assert statuses == ["pending"] * (needed - 1) + ["approved"]
    assert [actor for actor, _ in record(item)] == [f"p{n}" for n in range(needed)]


def test_one_person_cannot_be_two(tenant, manager):
    item = vote(manager, build.case(tenant))
    with pytest.raises(QuorumNeeded):
        vote(manager, item)


def test_an_item_is_not_offered_again_to_its_voter(tenant, reviewer, colleague):
    item = vote(reviewer, build.case(tenant))
    assert (leases.next_item(reviewer), leases.next_item(colleague)) == (None, item)


@pytest.mark.parametrize("undo", [0, 60])
def test_votes_are_blind_until_the_item_is_settled(tenant, manager, auditor, undo):
    Tenant.objects.update(undo_window=timedelta(seconds=undo))
    item = build.case(tenant, case_id="c")
    vote(build.member(tenant, "first-voter"), item, reason="planted opinion")
    pages = [item.get_absolute_url(), "/t/acme/", "/t/acme/audit/"]
    seen = [build.signed_in(who).get(url).text for who in (manager, auditor) for url in pages]
    seen += [Api(tenant, "read").get(path).text for path in ("/cases/c/decisions", "/decisions")]
    assert [text for text in seen if "first-voter" in text or "planted opinion" in text] == []


def test_an_edit_restarts_the_count(tenant, reviewer, colleague):
    item = vote(reviewer, build.case(tenant))
    assert vote(colleague, item, edit="Refunds take 30 days.").status == "pending"
    assert leases.next_item(reviewer) == item
    assert vote(reviewer, item).status == "approved"
    assert record(item) == [("ben", "edit"), ("ben", "vote"), ("ana", "approve")]


@pytest.mark.parametrize(
    ("action", "status"), [("reject", "rejected"), ("request_retry", "retry_requested")]
)
def test_one_objection_settles_a_case(tenant, reviewer, colleague, action, status):
    item = vote(reviewer, build.case(tenant, priority="critical"))
    assert vote(colleague, item, action).status == status


def test_a_vote_taken_back_does_not_count(tenant, reviewer, colleague):
    item = vote(reviewer, build.case(tenant))
    voting.undo(reviewer, [item.votes.get().pk])
    assert vote(colleague, item).status == "pending"


def test_matching_picks_settle_an_adjudication(tenant, reviewer, colleague):
    item = build.conflict(tenant)
    statuses = [vote(each, item, "challenger").status for each in (reviewer, colleague)]
    assert statuses == ["pending", "affirmed"]


def test_picks_of_different_challengers_do_not_match(tenant, reviewer, colleague):
    build.conflict(tenant)
    item = build.conflict(tenant, challenger="Carol")
    for member, row in zip((reviewer, colleague), lines.open_rows(item), strict=True):
        item = vote(member, item, "challenger", winner=row.pk)
    assert (item.status, item.disputed) == ("pending", True)


def test_a_disagreement_goes_to_a_manager(tenant, reviewer, colleague, manager):
    item = vote(colleague, vote(reviewer, build.conflict(tenant), "challenger"), "incumbent")
    third = build.member(tenant, "cy")
    assert leases.next_item(third) is None
    with pytest.raises(Escalated):
        vote(third, item, "challenger")
    assert leases.next_item(manager) == item
    assert vote(manager, item, "incumbent").status == "denied"
    assert record(item) == [("ana", "vote"), ("ben", "vote"), ("mia", "incumbent")]


def test_a_disagreement_with_the_only_manager_is_offered_to_that_manager(tenant, reviewer, manager):
    item = vote(reviewer, vote(manager, build.conflict(tenant), "challenger"), "incumbent")
    assert leases.next_item(manager) == item


def test_removing_whoever_disagreed_does_not_hide_their_vote(tenant, reviewer, manager):
    item = vote(reviewer, vote(manager, build.conflict(tenant), "challenger"), "incumbent")
    members.remove(reviewer, by=Actor.person(manager.user))
    assert vote(manager, item, "challenger").status == "affirmed"
    assert record(item) == [("mia", "vote"), ("ana", "vote"), ("mia", "challenger")]


def test_a_token_never_counts_whatever_name_it_gives(tenant, reviewer, colleague):
    api = Api(tenant, "decide")
    case, line = vote(reviewer, build.case(tenant, case_id="c")), build.conflict(tenant)
    pick = {"reviewer_id": "ben", "action": "challenger", "version": line.version}
    answers = [
        api.post("/cases/c/decisions", {"reviewer_id": "ben", "action": "approve"}),
        api.post(f"/adjudications/{line.public_id}/decisions", pick),
    ]
    assert [refusal(each) for each in answers] == [(409, "quorum")] * 2
    assert record(case) + record(line) == []


def test_a_token_can_still_reject(tenant):
    build.case(tenant, case_id="c")
    rejection = {"reviewer_id": "ben", "action": "reject"}
    assert (
        Api(tenant, "decide").post("/cases/c/decisions", rejection).json()["status"] == "rejected"
    )


@pytest.mark.parametrize("undo", [0, 60])
def test_lowering_the_number_approves_nothing_by_itself(tenant, reviewer, undo):
    Tenant.objects.update(undo_window=timedelta(seconds=undo))
    item = vote(reviewer, build.case(tenant))
    Tenant.objects.update(approvals={})
    item.votes.update(effective_at=item.created_at)
    voting.commit_due()
    assert (build.fresh(item).status, build.fresh(item).held) == ("pending", False)
