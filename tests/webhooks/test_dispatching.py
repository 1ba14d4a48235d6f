"""Claims between nodes. Real senders are in test_serving.py and tests/test_two_nodes.py."""

import threading

import pytest
from django.utils import timezone

from reviewqueue.domain.webhooks import dispatching, endpoints
from reviewqueue.domain.webhooks.dispatching import Dispatcher
from reviewqueue.models import Webhook


@pytest.fixture
def finish(monkeypatch):
    """Senders do nothing until this is set."""
    finish = threading.Event()
    monkeypatch.setattr(dispatching, "_send", lambda _: finish.wait())
    yield finish
    finish.set()


@pytest.fixture
def busy(webhook, finish):
    endpoints.send_test(webhook)
    node = Dispatcher()
    node.run()
    return node


def claimed_by_a_new_node():
    node = Dispatcher()
    node.run()
    return list(node.senders)


def test_a_webhook_that_is_owed_nothing_gets_no_thread(webhook, finish):
    assert claimed_by_a_new_node() == []


def test_one_node_at_a_time_sends_to_a_webhook(webhook, busy):
    assert (list(busy.senders), claimed_by_a_new_node()) == ([webhook.pk], [])


def test_a_claim_is_renewed_for_as_long_as_its_sender_runs(busy):
    Webhook.objects.update(claimed_until=timezone.now())
    busy.run()
    assert claimed_by_a_new_node() == []


def test_a_claim_that_lapses_is_taken_over(webhook, busy):
    Webhook.objects.update(claimed_until=timezone.now())
    assert claimed_by_a_new_node() == [webhook.pk]


def test_a_claim_ends_with_its_sender(webhook, busy, finish):
    webhook.messages.update(state="delivered")
    finish.set()
    busy.senders[webhook.pk].join()
    busy.run()

    endpoints.send_test(webhook)
    assert claimed_by_a_new_node() == [webhook.pk]
