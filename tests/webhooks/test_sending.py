from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import policy
from reviewqueue.domain.webhooks import endpoints, sending
from reviewqueue.models import Message, Webhook
from tests.support import build
from tests.support.team import events
from tests.webhooks.support import outcomes, send, skip_the_wait


def test_messages_go_out_signed_in_order_over_one_connection(tenant, webhook, receiver):
    build.decided(build.case(tenant, case_id="zoë/1"))
    send(webhook)

    bodies = [post.verified(webhook.plain_secret) for post in receiver.posts]
    assert [(body["type"], body["data"]["id"]) for body in bodies] == [
        ("item.created", "zoë/1"),
        ("item.decided", "zoë/1"),
    ]
    assert (outcomes(), receiver.connections) == ([("delivered", 1, 204)] * 2, 1)


def test_a_failure_is_tried_again_later_under_the_same_id(tenant, webhook, receiver):
    build.case(tenant)
    receiver.status = 500
    send(webhook)
    assert outcomes() == [("waiting", 1, 500)]

    receiver.status = 200
    skip_the_wait()
    send(webhook)
    assert outcomes() == [("delivered", 2, 200)]
    assert len({post.headers["webhook-id"] for post in receiver.posts}) == 1


def test_it_gives_up_only_after_ever_longer_waits_of_three_days(tenant, webhook, receiver):
    build.case(tenant)
    receiver.status, waits = 500, []
    while Message.objects.get().state == "waiting":
        skip_the_wait()
        send(webhook)
        waits.append(Message.objects.get().due_at - timezone.now())

    assert outcomes() == [("failed", 10, 500)]
    assert waits[:-1] == sorted(waits[:-1])
    assert sum(waits, timedelta()) > timedelta(days=3)


def test_a_message_that_is_refused_holds_up_no_other(tenant, webhook, receiver):
    build.decided(build.case(tenant))
    receiver.status = 400
    send(webhook)
    assert outcomes() == [("waiting", 1, 400)] * 2


def test_a_busy_receiver_is_left_alone_for_as_long_as_it_asks(tenant, webhook, receiver):
    build.decided(build.case(tenant))
    receiver.status, receiver.headers = 429, {"Retry-After": "600"}
    send(webhook)

    assert outcomes() == [("waiting", 1, 429), ("waiting", 0, "")]
    rest = Webhook.objects.get().resting_until - timezone.now()
    assert timedelta(minutes=9) < rest <= timedelta(minutes=10)


def test_a_receiver_that_is_gone_turns_its_webhook_off(tenant, webhook, receiver):
    build.case(tenant)
    receiver.status = 410
    send(webhook)

    action, actor, detail = events(tenant)[-1]
    assert (action, actor, detail["enabled"]) == ("webhook_changed", "system", False)
    assert not Webhook.objects.get().enabled


def test_a_network_that_the_operator_has_since_closed_is_refused(
    tenant, webhook, receiver, settings
):
    build.case(tenant)
    settings.WEBHOOK_NETWORKS = []
    send(webhook)
    assert (outcomes(), receiver.connections) == ([("waiting", 1, "forbidden")], 0)


def test_a_paused_tenants_messages_wait(tenant, webhook, receiver):
    build.case(tenant)
    policy.set_paused(tenant, True, by=OPERATOR)
    send(webhook)
    assert receiver.posts == []

    policy.set_paused(tenant, False, by=OPERATOR)
    send(webhook)
    assert len(receiver.posts) == 1


def test_a_test_is_tried_only_once(webhook, receiver):
    receiver.status = 500
    endpoints.send_test(webhook)
    send(webhook)

    assert outcomes() == [("failed", 1, 500)]
    assert receiver.posts[0].verified(webhook.plain_secret)["type"] == "webhook.test"


def test_both_secrets_sign_until_the_overlap_ends(tenant, webhook, receiver):
    old, new = webhook.plain_secret, endpoints.rotate(webhook, by=OPERATOR)
    build.case(tenant)
    send(webhook)
    Webhook.objects.update(old_secret_until=timezone.now())
    build.case(tenant)
    send(webhook)

    during, after = receiver.posts
    assert during.verified(old) == during.verified(new)
    assert after.verified(new)
    with pytest.raises(WebhookVerificationError):
        after.verified(old)
    sending.prune()
    assert Webhook.objects.get().old_secret == ""


def test_a_leaked_secret_can_be_ended_at_once(tenant, webhook, receiver):
    endpoints.rotate(webhook, by=OPERATOR, overlap=False)
    build.case(tenant)
    send(webhook)
    with pytest.raises(WebhookVerificationError):
        receiver.posts[0].verified(webhook.plain_secret)


def test_after_the_servers_key_changes_a_rotation_mends_it(tenant, webhook, receiver, settings):
    build.case(tenant)
    settings.SECRET_KEY = "another key"
    send(webhook)
    assert outcomes() == [("waiting", 1, "secret")]

    secret = endpoints.rotate(webhook, by=OPERATOR)
    skip_the_wait()
    send(webhook)
    assert receiver.posts[0].verified(secret)


def test_old_messages_are_pruned(webhook):
    for state in Message.State:
        for days in (6, 8, 31):
            due_at = timezone.now() - timedelta(days=days)
            webhook.messages.create(state=state, due_at=due_at, payload=days)

    while sending.prune():
        pass

    assert set(Message.objects.values_list("state", "payload")) == {
        ("delivered", 6),
        *((state, days) for state in ("waiting", "failed") for days in (6, 8)),
    }
