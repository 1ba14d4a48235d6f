"""Mia, who manages acme, opens a link that was meant for Ana. Then Ana is let into more."""

import pytest
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.core.management import CommandError
from django.test import Client

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import invitations, members, resets
from reviewqueue.models import Auditor, Role, User
from tests.support import build
from tests.support.team import (
    NEW_PASSWORD,
    PASSWORD,
    errors,
    events,
    link_in,
    passwords,
    run,
    sign_in,
    signed_in_as,
    with_password,
)

AFRESH = {"current": PASSWORD, **passwords(NEW_PASSWORD)}


@pytest.fixture
def kept(request, tenant, manager):
    """Mia's browser, signed in as Ana. They both know the password."""
    if getattr(request, "param", "invitation") == "invitation":
        link = invitations.invite(tenant, Role.REVIEWER, by=manager.user)
    else:
        link = resets.issue(build.member(tenant, "ana").user, by=manager.user)
    client = Client()
    client.post(link, {"username": "ana", **passwords(PASSWORD)})
    return client


@pytest.fixture
def to_globex(other_tenant, outsider):
    return invitations.invite(other_tenant, Role.REVIEWER, by=outsider.user)


def ana():
    return User.objects.get(username="ana")


@pytest.mark.parametrize("kept", ["invitation", "reset"], indirect=True)
def test_joining_a_second_tenant_ends_every_way_in_that_a_manager_kept(kept, to_globex):
    own = sign_in("ana")
    EmailAddress.objects.create(user=ana(), email="mia@example.com", verified=True)
    SocialAccount.objects.create(user=ana(), provider="sso", uid="mia")

    own.post(to_globex, AFRESH)

    assert [own.get(url).status_code for url in ("/t/acme/", "/t/globex/")] == [200, 200]
    assert [signed_in_as(each) for each in (kept, sign_in("ana"))] == [None, None]
    assert (EmailAddress.objects.count(), SocialAccount.objects.count()) == (0, 0)


def test_leaving_the_first_tenant_does_not_make_it_safe(kept, to_globex):
    members.remove(ana().memberships.get(), by=OPERATOR)
    assert sign_in("ana").post(to_globex).status_code == 422


@pytest.mark.parametrize(
    ("typed", "field"), [({"current": "a guess"}, "current"), (passwords(PASSWORD), "password")]
)
def test_it_takes_the_old_password_and_a_different_one(kept, to_globex, typed, field):
    assert list(errors(kept.post(to_globex, AFRESH | typed))) == [field]
    assert (signed_in_as(kept), ana().memberships.count()) == ("ana", 1)


def test_a_weak_password_changes_nothing(kept, to_globex):
    assert list(errors(kept.post(to_globex, AFRESH | passwords("short")))) == ["password"]
    assert (signed_in_as(kept), kept.get(to_globex).status_code) == ("ana", 200)


def test_a_password_alone_cannot_shed_an_authenticator_this_way(kept, to_globex):
    Authenticator.objects.create(user=ana(), type="totp", data={})
    assert kept.post(to_globex, AFRESH).url.startswith("/accounts/2fa/reauthenticate/")


def test_a_third_tenant_asks_for_nothing_more(kept, to_globex):
    kept.post(to_globex, AFRESH)
    third = build.member(build.tenant("initech"), "ivy", "manager")
    link = invitations.invite(third.tenant, Role.VIEWER, by=third.user)
    assert kept.post(link).url == "/t/initech/"


def test_an_account_that_no_manager_had_a_link_to_joins_as_it_is(reviewer, to_globex):
    assert sign_in(with_password(reviewer).username).post(to_globex).url == "/t/globex/"


@pytest.mark.parametrize("command", [("add_member", "globex"), ("add_auditor",)])
def test_the_operator_must_end_those_ways_too(tenant, kept, other_tenant, command, client):
    with pytest.raises(CommandError, match="--reset"):
        run(*command, "ana", "--password-stdin", stdin=PASSWORD)
    assert (ana().memberships.count(), Auditor.objects.count()) == (1, 0)

    link = link_in(run(*command, "ana", "--reset")[0])

    assert [signed_in_as(each) for each in (kept, sign_in("ana"))] == [None, None]
    assert ("sign_in_reset", "command line", {"member": "ana"}) in events(tenant)
    client.post(link, passwords())
    assert client.get("/t/globex/").status_code == 200


@pytest.mark.parametrize("page", ["/tenants/new/", "/tenants/globex/appoint/"])
def test_a_superuser_must_appoint_its_owner_by_link(kept, other_tenant, page):
    root = build.signed_in(User.objects.create(username="root", is_superuser=True))
    assert "with a link instead" in root.post(page, {"name": "New", "manager": "ana"}).text
    assert ana().memberships.count() == 1
