"""Assignment, escalation and response targets."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.domain import leases
from reviewqueue.domain.refusals import Escalated
from reviewqueue.models import Item, Tenant
from tests.support import build
from tests.support.api import Api, refusal
from tests.support.team import events, vote

NOTE = "You know this customer."


def hand_over(member, item, to):
    url = f"{item.get_absolute_url()}hand-over/"
    return build.signed_in(member).post(url, {"to": to, "note": NOTE})


def listed(member, **filters):
    page = build.signed_in(member).get("/t/acme/", filters).text
    return [item for item in Item.objects.all() if item.get_absolute_url() in page]


def test_an_assigned_item_is_offered_to_that_colleague_alone(tenant, reviewer, colleague, manager):
    item = build.case(tenant)
    hand_over(reviewer, item, colleague.user_id)
    assert [leases.next_item(each) for each in (reviewer, manager, colleague)] == [None, None, item]
    assert NOTE in build.signed_in(colleague).get(item.get_absolute_url()).text
    assert events(tenant) == [("assigned", "ana", {"to": "ben"})]
    assert listed(manager, assignee="ben") == [item]


def test_only_a_colleague_who_decides_can_be_assigned(tenant, reviewer, viewer, outsider):
    item = build.case(tenant)
    answers = [hand_over(reviewer, item, each.user_id).status_code for each in (viewer, outsider)]
    assert (answers, build.fresh(item).assignee) == ([422, 422], None)


def test_assigning_an_item_to_its_voter_does_not_strand_it(tenant, reviewer, colleague):
    Tenant.objects.update(approvals={"medium": 2})
    item = vote(reviewer, build.case(tenant))
    hand_over(colleague, item, reviewer.user_id)
    assert item in [leases.next_item(each) for each in (reviewer, colleague)]


def test_an_escalated_item_is_for_managers_alone(tenant, reviewer, colleague, manager):
    item = build.case(tenant, case_id="c")
    hand_over(reviewer, item, "managers")
    assert [leases.next_item(each) for each in (colleague, manager)] == [None, item]
    with pytest.raises(Escalated):
        vote(colleague, item)
    approval = {"reviewer_id": "mia", "action": "approve"}
    assert refusal(Api(tenant, "decide").post("/cases/c/decisions", approval)) == (409, "escalated")
    assert listed(manager, escalated="on") == [item]
    assert vote(manager, item).status == "approved"


def test_escalation_does_not_lower_the_quorum(tenant, manager):
    Tenant.objects.update(approvals={"medium": 2})
    item = build.case(tenant)
    hand_over(manager, item, "managers")
    assert vote(manager, item).status == "pending"


def test_an_auditor_does_not_see_the_note(tenant, reviewer, manager, auditor):
    item = build.case(tenant)
    hand_over(reviewer, item, "managers")
    page = build.signed_in(auditor).get(item.get_absolute_url()).text
    assert ("escalated" in page, NOTE in page) == (True, False)


def test_items_past_their_priority_target_are_marked_and_can_be_filtered(tenant, viewer):
    Tenant.objects.update(response_targets={"high": 600, "medium": 7200})
    late, *others = (build.case(tenant, priority=each) for each in ("high", "medium", "low"))
    others.append(build.decided(build.case(tenant, priority="high")))
    Item.objects.update(created_at=timezone.now() - timedelta(hours=1))
    others.append(build.case(tenant, priority="high"))
    assert listed(viewer, late="on", status="all") == [late]
    pages = [build.signed_in(viewer).get(it.get_absolute_url()).text for it in (late, *others)]
    assert ["Past target" in page for page in pages] == [True, False, False, False, False]
