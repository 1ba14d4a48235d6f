import re

import pytest
from django.contrib.sessions.models import Session

from reviewqueue.domain.webhooks import endpoints
from reviewqueue.models import Message, Webhook
from tests.support import build
from tests.support.team import errors, events
from tests.webhooks import support
from tests.webhooks.support import outcomes, send

LIST = "/t/acme/settings/webhooks/"
ACTIONS = ["edit/", "rotate/", "remove/", "test/", "replay/"]


@pytest.fixture
def client(manager):
    return build.signed_in(manager)


def secret_in(response):
    return re.search(r"whsec_[\w+/=]+", response.text)[0]


def test_a_new_webhooks_secret_is_shown_once_and_stored_encrypted(client, tenant, receiver):
    secret = secret_in(client.post(LIST, {"url": receiver.url, "topics": "item.created"}))
    webhook = Webhook.objects.get()
    client.post(f"{LIST}{webhook.pk}/test/")
    send(webhook)

    assert receiver.posts[0].verified(secret)["data"] == {"tenant_id": "acme"}
    sessions = [each.get_decoded() for each in Session.objects.all()]
    pages = [client.get(LIST + path).text for path in ("", f"{webhook.pk}/", f"{webhook.pk}/edit/")]
    kept = [Webhook.objects.values().get(), events(tenant), sessions, pages]
    assert secret.removeprefix("whsec_") not in str(kept)


def test_each_change_is_an_event_that_names_only_the_host(client, tenant, receiver):
    form = {"url": f"{receiver.url}?key=hunter2", "topics": "item.created"}
    client.post(LIST, form)
    pk = Webhook.objects.get().pk
    for _ in range(2):
        client.post(f"{LIST}{pk}/edit/", form | {"url": receiver.url, "enabled": "on"})
    assert secret_in(client.post(f"{LIST}{pk}/rotate/", {"at_once": "on"}))
    client.post(f"{LIST}{pk}/remove/")

    which, topics = {"webhook": pk, "host": "127.0.0.1"}, {"topics": ["item.created"]}
    assert events(tenant) == [
        ("webhook_added", "mia", which | topics),
        ("webhook_changed", "mia", which | topics | {"changed": ["url"], "enabled": True}),
        ("secret_rotated", "mia", which | {"overlap": False}),
        ("webhook_removed", "mia", which),
    ]


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("example.com/hook", "such as https://"),
        ("ftp://example.com/", "such as https://"),
        ("https://", "such as https://"),
        ("https://[::1/", "such as https://"),
        ("https://example.com:99999/", "such as https://"),
        ("https://example.com/a b", "Percent-encode"),
        ("https://bücher.example/", "xn--"),
        ("https://me:pw@example.com/", "name and password"),
        ("https://example.com/" + "a" * 2000, "at most 2000"),
        ("http://example.com/", "public https://"),
        ("https://127.0.0.1/", "REVIEWQUEUE_WEBHOOK_NETWORKS"),
    ],
    ids=lambda value: value[:30],
)
def test_an_address_that_cannot_work_is_refused_with_the_reason(client, url, complaint):
    response = client.post(LIST, {"url": url, "topics": "item.created"})

    assert complaint in errors(response)["url"][0]
    assert not Webhook.objects.exists()


def test_an_edit_is_checked_like_a_new_webhook(client, webhook, receiver):
    response = client.post(f"{LIST}{webhook.pk}/edit/", {"url": "no", "topics": "item.created"})
    assert (list(errors(response)), Webhook.objects.get().url) == (["url"], receiver.url)


def test_a_tenant_has_only_so_many_webhooks(client, tenant, receiver):
    for _ in range(endpoints.MOST):
        support.add(tenant, receiver.url)
    response = client.post(LIST, {"url": receiver.url, "topics": "item.created"})
    assert errors(response) == {"__all__": ["A tenant can have at most 10 webhooks."]}


def test_the_log_says_how_each_message_fared_but_not_what_the_receiver_said(
    client, tenant, webhook, receiver
):
    said = b"HTTP/1.1 500 penicillin\r\ncontent-length: 10\r\n\r\npenicillin"
    receiver.answer = lambda handler: handler.wfile.write(said)
    build.case(tenant, case_id="<b>c1</b>")
    send(webhook)

    page = client.get(webhook.get_absolute_url()).text
    assert "HTTP 500" in page
    assert "&lt;b&gt;c1" in page
    assert ("penicillin" in page, "<b>c1" in page) == (False, False)


def test_the_log_is_paged_and_filtered(client, webhook):
    for state in ["failed"] * 51 + ["delivered"]:
        webhook.messages.create(state=state, payload={})
    url = webhook.get_absolute_url()

    first = client.get(url, {"state": "failed"}).context["page"]
    second = client.get(url, {"state": "failed", "after": first.next_cursor}).context["page"]

    assert {*first.rows, *second.rows} == set(Message.objects.filter(state="failed"))
    assert [client.get(url, {name: "x"}).status_code for name in ("state", "after")] == [400, 400]


def test_a_replay_sends_the_same_message_again(client, tenant, webhook, receiver):
    build.decided(build.case(tenant))
    send(webhook)
    client.post(f"{LIST}{webhook.pk}/replay/", {"message": Message.objects.earliest("pk").pk})
    send(webhook)

    first, _, again = receiver.posts
    assert (again.headers["webhook-id"], again.body) == (first.headers["webhook-id"], first.body)


def test_all_that_failed_can_be_replayed_and_no_other_webhooks(
    client, webhook, other_tenant, receiver
):
    theirs = support.add(other_tenant, receiver.url).messages.create(state="failed", payload={})
    for state in ("failed", "delivered"):
        webhook.messages.create(state=state, payload={})

    client.post(f"{LIST}{webhook.pk}/replay/", {"message": theirs.pk})
    client.post(f"{LIST}{webhook.pk}/replay/")

    assert [state for state, *_ in outcomes()] == ["failed", "waiting", "delivered"]


def test_only_the_tenants_managers_reach_a_webhook(webhook, reviewer, auditor, outsider):
    def answers(who, base):
        client, own = build.signed_in(who), f"{base}{webhook.pk}/"
        return {client.get(own).status_code, *(client.post(own + a).status_code for a in ACTIONS)}

    assert answers(reviewer, LIST) == answers(auditor, LIST) == {403}
    assert answers(outsider, LIST) == answers(outsider, "/t/globex/settings/webhooks/") == {404}
