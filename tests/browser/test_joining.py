from playwright.sync_api import expect

from reviewqueue.domain.team import invitations
from reviewqueue.models import Role, Tenant, User
from tests.support.browser import accessibility_violations, scrolls_sideways

FIRST, SECOND = "correct horse battery", "another horse battery"


def invitation_path(slug):
    tenant, manager = Tenant.objects.get(slug=slug), User.objects.get(username="mia")
    return invitations.invite(tenant, Role.REVIEWER, by=manager).split("/", 3)[3]


def test_a_newcomer_joins_one_tenant_and_then_a_second_on_a_phone(new_desk, site, browse):
    def invitation():
        tenant = new_desk().tenant
        tenant.session("mia", "manager")
        return f"{site.url}/{site.run(invitation_path, tenant.slug)}"

    def join(typed):
        assert (accessibility_violations(page), scrolls_sideways(page)) == ([], False)
        for label, value in typed.items():
            page.get_by_label(label, exact=True).fill(value)
        page.get_by_role("button", name="Join").click()
        expect(page.locator(".messages")).to_contain_text("You are now a reviewer")

    page = browse(invitation(), viewport={"width": 390, "height": 844})
    join({"Username": "noor", "Password": FIRST, "Password again": FIRST})

    page.goto(invitation())
    expect(page.locator(".notice.warning")).to_contain_text("removes your authenticator")
    join({"Current password": FIRST, "New password": SECOND, "New password again": SECOND})
