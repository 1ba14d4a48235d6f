"""Webhooks and notifications from a real `serve`."""

import pytest
from playwright.sync_api import expect

from tests.support import build, payloads
from tests.support.browser import accessibility_violations, scrolls_sideways
from tests.support.site import Site, eventually
from tests.webhooks.receiver import Receiver
from tests.webhooks.support import add_inside


def critical_case():
    build.case(build.tenant("acme"), priority="critical")


@pytest.fixture(scope="module")
def chat():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def site(tmp_path_factory, chat):
    with Site(
        tmp_path_factory.mktemp("site"),
        REVIEWQUEUE_WEBHOOK_NETWORKS="127.0.0.1",
        REVIEWQUEUE_NOTIFY=f"acme=json://127.0.0.1:{chat.server_port}/?method=post",
        no_proxy="127.0.0.1",
    ) as site:
        site.run(critical_case)  # now, to be found by the worker's first look
        yield site.start()


def test_the_channels_in_the_environment_are_notified(site, chat):
    (post,) = eventually(lambda: chat.posts)
    assert post.json["message"] == f"A critical item arrived: {site.url}/t/acme/items/1/"


def test_a_receiver_that_hangs_delays_no_other_nor_the_sweep(site):
    tenant = site.tenant()
    with Receiver() as slow, Receiver() as quick:
        slow.answer = lambda _: slow.closing.wait()
        for receiver in (slow, quick):
            site.run(add_inside, tenant.slug, receiver.url)
        api = tenant.api()
        api.post("/cases", json=payloads.case()).raise_for_status()
        eventually(lambda: slow.posts)

        api.post("/cases", json=payloads.case(ttl_seconds=0.1)).raise_for_status()

        eventually(lambda: "item.expired" in [post.json["type"] for post in quick.posts])
        assert len(slow.posts) == 1  # still inside its first attempt


def test_a_manager_adds_a_webhook_and_sees_its_test_arrive(site, browse):
    tenant = site.tenant()
    session = tenant.session("mia", "manager")
    page = browse(f"{tenant.url}settings/", session, viewport={"width": 390, "height": 800})
    with Receiver() as receiver:
        page.get_by_role("link", name="Webhooks").click()
        page.get_by_label("Address").fill(receiver.url)
        assert accessibility_violations(page) == []
        page.get_by_role("button", name="Add webhook").click()
        secret = page.locator("#secret").inner_text()
        page.get_by_role("button", name="Send a test").click()

        expect(page.locator(".log")).to_contain_text("HTTP 204")

    assert receiver.posts[0].verified(secret)["type"] == "webhook.test"
    assert (accessibility_violations(page), scrolls_sideways(page)) == ([], False)
