"""Through the real allauth, to a provider on loopback."""

import runpy

import httpx
import pytest
from allauth.account.models import EmailAddress
from django.test import Client
from playwright.sync_api import expect

from reviewqueue.domain.team import invitations
from reviewqueue.models import User
from reviewqueue.settings import accounts
from tests.support import build
from tests.support.provider import Provider
from tests.support.site import Site
from tests.support.team import PASSWORD, signed_in_as, totp_code, with_password

SIGN_ON = "/accounts/oidc/sso/login/"


@pytest.fixture(scope="module")
def running():
    with Provider() as provider, httpx.Client(trust_env=False) as visitor:
        yield provider, visitor


@pytest.fixture
def provider(running):
    """Vouches for Sam, who is new."""
    provider, _ = running
    provider.claims = {"sub": "id-sam", "preferred_username": "sam"}
    provider.token_claims, provider.down = {}, False
    return provider


@pytest.fixture
def sign_on(running, provider, manager, settings, monkeypatch):
    """Goes to the provider and back, as a browser does. Returns the last page."""
    for name, value in (provider.env | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    settings.SOCIALACCOUNT_PROVIDERS = runpy.run_path(accounts.__file__)["SOCIALACCOUNT_PROVIDERS"]

    def sign_on(client=None, **fields):
        client, (_, visitor) = client or Client(), running
        back = visitor.get(client.post(SIGN_ON, fields).context["url"]).headers["location"]
        return client.get(back, follow=True)

    return sign_on


def test_it_makes_an_account_that_opens_no_tenant(sign_on):
    page = sign_on()
    assert (signed_in_as(page.client), "not a member of any tenant" in page.text) == ("sam", True)
    assert page.client.get("/t/acme/").status_code == 404


def test_the_account_outlives_a_rename(provider, sign_on):
    sign_on()
    provider.claims["preferred_username"] = "renamed"
    assert signed_in_as(sign_on().client) == "sam"


def test_a_matching_name_and_address_take_over_nothing(provider, sign_on, manager):
    EmailAddress.objects.create(user=manager.user, email="mia@example.com", verified=True)
    User.objects.update(email="mia@example.com")
    provider.claims |= {"preferred_username": "mia", "email": "mia@example.com"}
    provider.claims["email_verified"] = True
    page = sign_on()
    assert "not a member of any tenant" in page.text
    assert signed_in_as(page.client) not in {"mia", None}


def test_an_accounts_owner_can_connect_it_with_their_password(sign_on, manager):
    mia = build.signed_in(with_password(manager))
    confirm, _ = sign_on(mia, process="connect").redirect_chain[-1]
    assert "Disconnect" in mia.post(confirm, {"password": PASSWORD}, follow=True).text
    assert signed_in_as(sign_on().client) == "mia"


def test_they_get_no_password_but_can_add_a_second_step(sign_on):
    sam, activate = sign_on().client, "/accounts/2fa/totp/activate/"
    assert "you have no password here" in sam.get("/accounts/password/change/", follow=True).text
    sam.post(activate, {"code": totp_code(sam.get(activate).context["form"].secret)})
    assert sign_on().redirect_chain[-1] == ("/accounts/2fa/authenticate/", 302)


def test_they_join_a_second_tenant_without_being_given_a_password(sign_on, manager, outsider):
    sam = sign_on().client
    for each in (manager, outsider):
        link = invitations.invite(each.tenant, "reviewer", by=each.user)
        assert sam.post(link).url == each.tenant.get_absolute_url()


@pytest.mark.parametrize("wrong", [{"aud": "another"}, {"iss": "https://example.com"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_signs_nobody_in(provider, sign_on, wrong):
    provider.token_claims = wrong
    page = sign_on()
    assert ("Single sign-on failed" in page.text, signed_in_as(page.client)) == (True, None)


def test_a_provider_that_is_down_gets_a_plain_message(provider, sign_on, client, caplog):
    provider.down = True
    assert "Single sign-on failed" in client.post(SIGN_ON).text
    assert "Single sign-on failed: HTTPError" in caplog.text


def invite():
    mia = build.member(build.tenant("acme"), "mia", "manager")
    return invitations.invite(mia.tenant, "reviewer", by=mia.user).split("/", 3)[3]


# Last, because Django refuses queries while the browser runs.
def test_a_browser_gets_from_an_invitation_to_the_provider_and_in(provider, browse, tmp_path):
    """Only a browser holds the pages to their Content Security Policy."""
    with Site(tmp_path, **provider.env) as site:
        page = browse(f"{site.start().url}/{site.run(invite)}")
        page.get_by_role("button", name="with Example ID").click()
        page.get_by_role("button", name="Join as sam").click()
        expect(page).to_have_url(f"{site.url}/t/acme/")
        page.close()
