import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from reviewqueue.domain import deciding, expiry, ledger, mirroring, releasing
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.intake import CaseSubmission, submit_cases
from reviewqueue.domain.webhooks import endpoints
from reviewqueue.models import Decision, Message, Tenant
from tests.support import build, payloads
from tests.support.team import vote
from tests.webhooks import support


def told():
    bodies = Message.objects.order_by("pk").values_list("payload", flat=True)
    return [(body["type"], body["data"]["status"]) for body in bodies]


def test_a_case_is_announced_when_it_arrives_is_decided_and_is_released(tenant, webhook):
    releasing.release(build.decided(build.case(tenant)), by=build.PROGRAM, release_id="r1")

    assert told() == [
        ("item.created", "pending"),
        ("item.decided", "approved"),
        ("item.released", "released"),
    ]


def test_every_other_ending_has_its_event(tenant, receiver):
    support.add(tenant, receiver.url, ["item.decided", "item.expired", "item.withdrawn"])

    build.overdue(build.case(tenant))
    expiry.sweep()
    deciding.withdraw(build.case(tenant), by=build.PROGRAM)
    build.decided(build.conflict(tenant), "incumbent")
    mirroring.case_settled_elsewhere(build.case(tenant, bridge="b"), "rejected", by=build.PROGRAM)

    assert told() == [
        ("item.expired", "expired"),
        ("item.withdrawn", "withdrawn"),
        ("item.decided", "denied"),
        ("item.decided", "settled_elsewhere"),
    ]


def test_a_payload_holds_ids_and_states_and_nothing_erasable(tenant, webhook, reviewer):
    erasable = dict.fromkeys(["request_id", "source_kind", "reason"], "penicillin")
    item = build.case(tenant, "penicillin", case_id="c1", metadata={"a": "penicillin"}, **erasable)
    vote(reviewer, item, "reject", reason="penicillin")

    entry = Decision.objects.get()
    assert Message.objects.get(topic="item.decided").payload == {
        "type": "item.decided",
        "timestamp": ledger.timestamp(entry.at),
        "data": {
            "tenant_id": "acme",
            "kind": "case",
            "id": "c1",
            "producer": "default",
            "priority": "medium",
            "status": "rejected",
            "version": 2,
            "url": f"http://127.0.0.1:8000/t/acme/items/{item.pk}/",
            "action": "reject",
            "reviewer_id": "ana",
            "actor_type": "person",
            "release_id": "",
            "sequence": entry.sequence,
        },
    }


def test_no_payload_holds_a_conflicts_subject_or_values(tenant, webhook):
    about = dict.fromkeys(["agent_id", "subject", "predicate"], "penicillin")
    build.decided(build.conflict(tenant, "penicillin", "no penicillin", **about), "challenger")

    assert ["penicillin" in each.body for each in Message.objects.all()] == [False, False]


def test_a_repeat_or_a_further_challenger_is_no_new_item(tenant, webhook):
    for challenger in ("Bob", "Carol"):
        build.case(tenant, case_id="same")
        build.conflict(tenant, "Alice", challenger)

    assert told() == [("item.created", "pending")] * 2


def test_votes_and_edits_are_not_announced(tenant, webhook, reviewer, colleague):
    Tenant.objects.update(approvals={"medium": 2})
    item = vote(reviewer, build.case(tenant), edit="Refunds are possible for 30 days.")
    assert len(told()) == 1

    vote(colleague, item)
    assert told()[1:] == [("item.decided", "approved")]


def test_a_change_that_is_rolled_back_announces_nothing(tenant, webhook):
    with transaction.atomic():
        build.decided(build.case(tenant))
        assert len(told()) == 2
        transaction.set_rollback(True)

    assert told() == []


def test_another_tenants_items_are_not_announced(other_tenant, webhook):
    build.decided(build.case(other_tenant))
    assert told() == []


def test_a_batch_costs_the_same_queries_as_one(tenant, webhook):
    def queries(count):
        with CaptureQueriesContext(connection) as made:
            submit_cases(tenant, "default", [CaseSubmission.parse(payloads.case())] * count)
        return len(made)

    assert queries(20) == queries(1)


@pytest.mark.parametrize("once", ["never", "turned off", "removed"])
def test_a_tenant_without_a_webhook_pays_no_query(tenant, receiver, once):
    if once == "turned off":
        endpoints.change(support.add(tenant, receiver.url), enabled=False, by=OPERATOR)
    elif once == "removed":
        endpoints.remove(support.add(tenant, receiver.url), by=OPERATOR)

    with CaptureQueriesContext(connection) as made:
        build.decided(build.case(tenant))
        build.conflict(tenant)

    tables = ("reviewqueue_webhook", "reviewqueue_message")
    assert [each["sql"] for each in made if any(table in each["sql"] for table in tables)] == []
