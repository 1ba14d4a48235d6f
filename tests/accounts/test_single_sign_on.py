"""A real server, a real browser and a provider on loopback."""

import pytest
from allauth.account.models import EmailAddress
from playwright.sync_api import expect

from reviewqueue.domain.team import invitations
from reviewqueue.models import Membership, User
from tests.support import build
from tests.support.provider import Provider
from tests.support.site import Site
from tests.support.team import PASSWORD, totp_code, with_password


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Provider() as provider, Site(tmp_path_factory.mktemp("sso"), **provider.env) as site:
        site.run(make_manager)
        yield provider, site.start()


@pytest.fixture
def site(running):
    return running[1]


@pytest.fixture
def provider(running):
    """Vouches for someone new."""
    provider, name = running[0], build.unique("sam")
    provider.claims = {"sub": f"id-{name}", "preferred_username": name}
    provider.token_claims, provider.down = {}, False
    return provider


@pytest.fixture
def sign_on(site, provider, browse):
    def sign_on(url=f"{site.url}/accounts/login/"):
        page = browse(url)
        page.get_by_role("button", name="with Example ID").click()
        return page

    return sign_on


def make_manager():
    mia = with_password(build.member(build.tenant("acme"), "mia", "manager"))
    EmailAddress.objects.create(user=mia, email="mia@example.com", verified=True, primary=True)
    User.objects.update(email="mia@example.com")


def invite():
    mia = Membership.objects.get(user__username="mia")
    return invitations.invite(mia.tenant, "reviewer", by=mia.user).split("/", 3)[3]


def account(page):
    return page.locator(".account summary")


def test_it_makes_an_account_that_opens_no_tenant(site, provider, sign_on):
    page = sign_on()
    expect(account(page)).to_have_text(provider.claims["preferred_username"])
    expect(page.get_by_text("not a member of any tenant")).to_be_visible()
    assert page.goto(f"{site.url}/t/acme/").status == 404


def test_an_invitation_admits_them_and_the_account_outlives_a_rename(site, provider, sign_on):
    name = provider.claims["preferred_username"]
    page = sign_on(f"{site.url}/{site.run(invite)}")
    page.get_by_role("button", name=f"Join as {name}").click()
    expect(page).to_have_url(f"{site.url}/t/acme/")
    provider.claims["preferred_username"] = "renamed"
    page = sign_on()
    expect(page).to_have_url(f"{site.url}/t/acme/")
    expect(account(page)).to_have_text(name)


def test_a_matching_name_and_address_take_over_nothing(provider, sign_on):
    provider.claims |= {"preferred_username": "mia", "email": "mia@example.com"}
    provider.claims["email_verified"] = True
    page = sign_on()
    expect(page.get_by_text("not a member of any tenant")).to_be_visible()
    expect(account(page)).not_to_have_text("mia")


def test_an_accounts_owner_can_connect_it(site, sign_on, browse):
    page = browse(f"{site.url}/accounts/3rdparty/", site.run("session_of", "mia"))
    page.get_by_role("button", name="Connect Example ID").click()
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("button", name="Disconnect")).to_be_visible()
    expect(account(sign_on())).to_have_text("mia")


def test_they_get_no_password_but_can_add_a_second_step(site, sign_on):
    page = sign_on()
    expect(account(page)).to_be_visible()
    page.goto(f"{site.url}/accounts/password/change/")
    expect(page.get_by_text("you have no password here")).to_be_visible()
    page.goto(f"{site.url}/accounts/2fa/totp/activate/")
    page.get_by_label("code").fill(totp_code(page.inner_text("#key")))
    page.get_by_role("button", name="Turn on").click()
    expect(page.get_by_text("app activated")).to_be_visible()
    expect(sign_on()).to_have_url(f"{site.url}/accounts/2fa/authenticate/")


@pytest.mark.parametrize("wrong", [{"aud": "another"}, {"iss": "https://example.com"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_signs_nobody_in(provider, sign_on, wrong):
    provider.token_claims = wrong
    page = sign_on()
    expect(page.get_by_role("heading", name="Single sign-on failed")).to_be_visible()
    expect(account(page)).to_have_count(0)


def test_a_provider_that_is_down_gets_a_plain_message(site, provider, sign_on):
    provider.down = True
    expect(sign_on().get_by_role("heading", name="Single sign-on failed")).to_be_visible()
    assert "Single sign-on failed: HTTPError" in site.log.read_text()
