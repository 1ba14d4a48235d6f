from tests.insights.test_page import work
from tests.support.browser import accessibility_violations, scrolls_sideways
from tests.support.site import eventually


def test_the_worker_fills_the_page_and_it_is_accessible_on_a_phone(site, browse):
    tenant = site.tenant()
    site.run(work, tenant.slug)
    session = tenant.session("vic", "viewer")
    page = browse(f"{tenant.url}insights/", session, viewport={"width": 390, "height": 800})

    eventually(lambda: page.reload() and page.locator(".chart").count() == 8)
    for summary in page.locator(".figure summary").all():
        summary.click()

    assert page.get_by_role("table").count() == 8
    assert (accessibility_violations(page), scrolls_sideways(page)) == ([], False)
