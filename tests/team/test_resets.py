import pytest
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import members
from reviewqueue.models import Auditor, ResetLink, User
from tests.support import build
from tests.support.team import (
    NEW_PASSWORD,
    errors,
    events,
    link_in,
    passwords,
    sign_in,
    signed_in_as,
    with_password,
)


@pytest.fixture
def ask(mia, reviewer):
    with_password(reviewer)
    return lambda: mia.post(f"/t/acme/settings/members/{reviewer.pk}/reset/")


@pytest.fixture(params=["another tenant", "auditor", "superuser"])
def widen(request, reviewer, other_tenant):
    """Makes ana's account open more than acme."""
    return {
        "another tenant": lambda: build.member(other_tenant, "ana", "viewer"),
        "auditor": lambda: Auditor.objects.create(user=reviewer.user),
        "superuser": lambda: User.objects.filter(username="ana").update(is_superuser=True),
    }[request.param]


def test_a_managers_link_replaces_the_password_and_ends_other_sessions(tenant, ask, client):
    before = sign_in("ana")
    client.post(link_in(ask().text), passwords())
    assert [signed_in_as(each) for each in (client, before, sign_in("ana"))] == ["ana", None, None]
    assert signed_in_as(sign_in("ana", NEW_PASSWORD)) == "ana"
    assert events(tenant) == [("sign_in_reset", "mia", {"member": "ana"})]


def test_it_leaves_no_other_way_in(ask, reviewer, client):
    Authenticator.objects.create(user=reviewer.user, type="totp", data={})
    EmailAddress.objects.create(user=reviewer.user, email="ana@example.com", verified=True)
    SocialAccount.objects.create(user=reviewer.user, provider="sso", uid="1")
    client.post(link_in(ask().text), passwords())
    assert [m.objects.count() for m in (Authenticator, EmailAddress, SocialAccount)] == [0, 0, 0]


def test_a_manager_cannot_reset_an_account_that_opens_more(ask, widen):
    widen()
    assert (ask().status_code, ResetLink.objects.count()) == (403, 0)


def test_a_link_dies_when_the_account_comes_to_open_more(ask, widen, client):
    link = link_in(ask().text)
    widen()
    assert client.post(link, passwords()).status_code == 404
    assert signed_in_as(sign_in("ana")) == "ana"


def test_a_link_dies_when_the_account_moves_tenant(ask, reviewer, other_tenant, client):
    link = link_in(ask().text)
    members.remove(reviewer, by=OPERATOR)
    build.member(other_tenant, "ana")
    assert client.post(link, passwords()).status_code == 404


def test_a_manager_cannot_use_it_to_shed_their_own_second_step(mia, manager):
    assert mia.post(f"/t/acme/settings/members/{manager.pk}/reset/").status_code == 403


def test_only_the_newest_link_works(ask, client):
    links = [link_in(ask().text) for _ in range(2)]
    assert [client.get(link).status_code for link in links] == [404, 200]


def test_a_weak_password_changes_nothing(ask, client):
    link = link_in(ask().text)
    assert list(errors(client.post(link, passwords("short")))) == ["password"]
    assert (signed_in_as(sign_in("ana")), client.get(link).status_code) == ("ana", 200)
