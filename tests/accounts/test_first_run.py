"""From an empty database to a released case, with no shell command but `serve`."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_violations, press, scrolls_sideways
from tests.support.site import eventually
from tests.support.team import PASSWORD, link_in, totp_code


def printed_by(site):
    eventually(lambda: "/set-up/" in site.log.read_text())
    return site.log.read_text()


def choose_account(page, username):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)


def click(page, name, role="button", check=True):
    """Follow a control to the next page, having checked this one on a phone."""
    if check:
        assert (accessibility_violations(page), scrolls_sideways(page)) == ([], False)
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def add_second_step(page, check=True):
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Confirm", check=check)
    page.get_by_label("Authenticator code").fill(totp_code(page.inner_text("#key")))
    click(page, "Turn on", check=check)
    click(page, "Done", "link", check=check)


def approve(page, site):
    page.goto(f"{site.url}/t/acme/review/")
    expect(page.locator("#item")).to_contain_text("Refunds take 30 days.")
    press(page, "y")
    expect(page.locator("#notices")).to_contain_text("you approved")


@pytest.fixture
def run_snippet():
    programs = []

    def run(code):
        programs.append(subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE))
        return programs[-1]

    yield run
    for program in programs:
        program.kill()
        program.communicate()


def test_a_new_team_releases_its_first_case(own_site, browse, run_snippet):
    phone = {"viewport": {"width": 390, "height": 800}}
    mia = browse(link_in(printed_by(own_site)), **phone)
    choose_account(mia, "mia")
    mia.get_by_label("Tenant name").fill("Acme")
    click(mia, "Create account and tenant")
    click(mia, "Create token")
    snippet = mia.inner_text("#python-snippet")

    click(mia, "Policy", "link")
    mia.get_by_label("Approvals needed at medium priority").fill("2")
    mia.get_by_label("Undo window").fill("0")
    mia.get_by_label("Require two-step sign-in").check()
    click(mia, "Save policy")
    add_second_step(mia)
    mia.goto(f"{own_site.url}/t/acme/settings/")
    click(mia, "Create invitation link")
    ana = browse(mia.inner_text("#link"), **phone)
    choose_account(ana, "ana")
    click(ana, "Create account and join")
    add_second_step(ana, check=False)  # the same pages as Mia's
    ana.goto(f"{own_site.url}/t/acme/")
    expect(ana.get_by_role("heading", name="Connect a program")).to_be_visible()

    program = run_snippet(snippet)
    expect(ana.get_by_text("Connect a program")).to_have_count(0)  # the inbox refreshes itself
    approve(mia, own_site)
    assert program.poll() is None
    approve(ana, own_site)
    assert program.communicate(timeout=60)[0].strip() == b"Refunds take 30 days."
    ana.goto(f"{own_site.url}/t/acme/?status=released")
    expect(ana.get_by_text("Refunds take 30 days.")).to_be_visible()
