import pytest
from playwright.sync_api import expect

from reviewqueue.models import Tenant
from tests.audit import story as stories
from tests.support import build
from tests.support.browser import accessibility_violations, scrolls_sideways


def tell(slug):
    """Returns the addresses of a page of each sort."""
    items = stories.tell(tenant := Tenant.objects.get(slug=slug))
    return [
        "/admin/",
        f"/admin/cases/?tenant={slug}",
        f"/admin/decisions/?tenant={slug}",
        f"/admin/adjudications/{items['won'].pk}/",
        f"/admin/cases/{items['agreed'].pk}/",
        f"/admin/decisions/{tenant.ledger.get(action='reject').pk}/",
        f"/t/{slug}/audit/",
        f"/t/{slug}/audit/erase/?id=pending",
    ]


@pytest.fixture
def tenant(site):
    return site.tenant()


@pytest.fixture
def session(site, tenant):
    """Of a manager who is an auditor too."""
    site.run("make_auditor", name := build.unique("mia"))
    return tenant.session(name, "manager")


@pytest.mark.slow
def test_every_page_is_accessible_and_fits_a_phone(site, tenant, session, browse):
    page = browse(f"{site.url}/healthz", session, viewport={"width": 390, "height": 844})
    for address in site.run(tell, tenant.slug):
        assert page.goto(site.url + address).ok
        assert (accessibility_violations(page), scrolls_sideways(page)) == ([], False), address


def test_a_manager_erases_a_subject_and_the_history_still_verifies(site, tenant, session, browse):
    site.run(tell, tenant.slug)
    page = browse(f"{tenant.url}audit/erase/", session)
    page.get_by_label("Subject").fill(f"open {stories.SECRET}")
    page.get_by_role("button", name="Show what matches").click()
    expect(page.get_by_text("1 is still open, and will be withdrawn.")).to_be_visible()
    assert stories.SECRET not in page.url
    page.get_by_role("button", name="Erase 1 item").click()
    expect(page.get_by_text("Erased the content of 1 item.")).to_be_visible()
    page.get_by_role("button", name="Verify now").click()
    expect(page.get_by_text("Intact")).to_be_visible()
