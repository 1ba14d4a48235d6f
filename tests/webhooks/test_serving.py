"""Webhooks from a real `serve`."""

import pytest
from playwright.sync_api import expect

from tests.support import payloads
from tests.support.browser import accessibility_violations, scrolls_sideways
from tests.support.site import Site, eventually
from tests.webhooks.receiver import Receiver
from tests.webhooks.support import add_inside


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), REVIEWQUEUE_WEBHOOK_NETWORKS="127.0.0.1") as site:
        yield site.start()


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
