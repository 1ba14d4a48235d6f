from datetime import timedelta

import pytest

from reviewqueue.domain import leases, routing, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.refusals import Forbidden
from reviewqueue.domain.team import members
from reviewqueue.models import Decision, Tenant, Vote
from tests.support import build
from tests.support.team import errors, events, vote


def page(member):
    return f"/t/acme/settings/members/{member.pk}/"


@pytest.fixture(params=["removed", "made a viewer"])
def stand_down(request, mia):
    if request.param == "removed":
        return lambda member: mia.post(f"{page(member)}remove/")
    return lambda member: mia.post(page(member), {"role": "viewer"})


def test_a_new_role_holds_from_the_next_request(tenant, mia, viewer):
    vic = build.signed_in(viewer)
    assert vic.get("/t/acme/review/").status_code == 403
    mia.post(page(viewer), {"role": "reviewer"})
    assert vic.get("/t/acme/review/").status_code == 200
    detail = {"member": "vic", "role": "reviewer", "was": "viewer"}
    assert events(tenant) == [("role_changed", "mia", detail)]


def test_removal_holds_from_the_next_request(tenant, mia, reviewer):
    ana = build.signed_in(reviewer)
    assert ana.get("/t/acme/").status_code == 200
    mia.post(f"{page(reviewer)}remove/")
    assert ana.get("/t/acme/").status_code == 404
    assert events(tenant) == [("member_removed", "mia", {"member": "ana", "role": "reviewer"})]


def test_their_leased_and_assigned_items_go_back(tenant, manager, reviewer, stand_down):
    leased, assigned = build.case(tenant), build.case(tenant)
    routing.assign(assigned, reviewer.user, by=manager)
    assert leases.next_item(reviewer) == leased
    stand_down(reviewer)
    assert (build.fresh(leased).leased_to, build.fresh(assigned).assignee) == (None, None)


def test_their_vote_in_its_undo_window_never_takes_effect(tenant, reviewer, colleague, stand_down):
    Tenant.objects.update(undo_window=timedelta(minutes=1))
    item = vote(reviewer, build.case(tenant))
    stand_down(reviewer)
    Vote.objects.update(effective_at=item.created_at)
    assert voting.commit_due() == 0
    assert leases.next_item(colleague) == item


def test_their_vote_no_longer_counts_towards_a_quorum(tenant, reviewer, colleague, stand_down):
    Tenant.objects.update(approvals={"medium": 2})
    item = vote(reviewer, build.case(tenant))
    stand_down(reviewer)
    assert vote(colleague, item).status == "pending"


def test_a_demoted_managers_vote_on_an_escalated_item_is_cancelled(tenant, mia, reviewer):
    Tenant.objects.update(undo_window=timedelta(minutes=1))
    max_, escalated = build.member(tenant, "max", "manager"), build.case(tenant)
    routing.escalate(escalated, by=reviewer)
    items = [vote(max_, escalated), vote(max_, build.case(tenant))]
    mia.post(page(max_), {"role": "reviewer"})
    assert [build.fresh(item).held for item in items] == [False, True]


def test_their_work_in_another_tenant_is_untouched(tenant, outsider, stand_down):
    item = build.case(outsider.tenant)
    leases.next_item(outsider)
    stand_down(build.member(tenant, "oscar"))
    assert build.fresh(item).leased_to == outsider.user


def test_history_keeps_the_name(tenant, mia, reviewer):
    item = vote(reviewer, build.case(tenant))
    mia.post(f"{page(reviewer)}remove/")
    assert Decision.objects.get(item=item).actor == "ana"


def test_the_last_manager_stays(tenant, manager, reviewer, stand_down):
    stand_down(manager)
    manager.refresh_from_db()
    assert (manager.role, events(tenant)) == ("manager", [])


def test_the_last_manager_is_told_why(mia, manager):
    assert "needs a manager" in errors(mia.post(page(manager), {"role": "viewer"}))["role"][0]
    assert "needs a manager" in mia.post(f"{page(manager)}remove/", follow=True).text


def test_one_of_two_managers_can_leave(tenant, manager, stand_down):
    build.member(tenant, "max", "manager")
    stand_down(manager)
    assert [each.user.username for each in members.managers()] == ["max"]


def test_a_manager_demoted_during_a_request_is_refused(tenant, manager):
    build.member(tenant, "max", "manager")
    members.change_role(manager, "reviewer", by=OPERATOR)
    with pytest.raises(Forbidden), members.managing(manager):
        pass


def test_an_unknown_role_changes_nothing(tenant, mia, reviewer):
    assert list(errors(mia.post(page(reviewer), {"role": "owner"}))) == ["role"]
    assert events(tenant) == []


@pytest.mark.parametrize("action", ["", "remove/", "reset/"])
def test_another_tenants_member_is_out_of_reach(mia, outsider, action):
    assert mia.post(page(outsider) + action, {"role": "viewer"}).status_code == 404
