import pytest
from django.test import Client
from django.utils import timezone

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import invitations, members
from reviewqueue.models import Invitation, User
from tests.support import build
from tests.support.team import errors, events, link_in, passwords, signed_in_as

NEWCOMER = {"username": "nina", **passwords()}


@pytest.fixture
def link(mia):
    return link_in(mia.post("/t/acme/settings/", {"role": "viewer", "label": "Nina N."}).text)


def test_a_newcomer_makes_an_account_and_is_in(tenant, link, client):
    number = Invitation.objects.get().pk
    assert client.post(link, NEWCOMER).url == "/t/acme/"
    assert signed_in_as(client) == "nina"
    joined = {"member": "nina", "role": "viewer", "invitation": number, "invited_by": "mia"}
    assert events(tenant) == [
        ("member_invited", "mia", {"invitation": number, "role": "viewer"}),
        ("member_added", "nina", joined),
    ]


def test_someone_with_an_account_joins_with_it(tenant, link, outsider):
    build.signed_in(outsider).post(link)
    assert tenant.memberships.get(user=outsider.user).role == "viewer"


def test_looking_does_not_spend_it_but_joining_does(link, client):
    assert [client.get(link).status_code for _ in range(2)] == [200, 200]
    client.post(link, NEWCOMER)
    assert Client().post(link, NEWCOMER | {"username": "second"}).status_code == 404
    assert not User.objects.filter(username="second").exists()


def test_the_link_is_shown_once_and_not_stored(mia, link):
    secret, page = link.split("/")[-2], mia.get("/t/acme/settings/").text
    assert "Nina N." in page
    assert secret not in page + str(Invitation.objects.values().get())


def test_it_expires(link, client):
    Invitation.objects.update(expires_at=timezone.now())
    response = client.post(link, NEWCOMER)
    assert (response.status_code, "has expired" in response.text) == (404, True)


def test_it_can_be_revoked(tenant, mia, link, client):
    mia.post(f"/t/acme/settings/invitations/{Invitation.objects.get().pk}/revoke/")
    assert client.post(link, NEWCOMER).status_code == 404
    assert events(tenant)[-1][:2] == ("invitation_revoked", "mia")


def test_another_tenants_manager_cannot_revoke_it(link, outsider):
    url = f"/t/globex/settings/invitations/{Invitation.objects.get().pk}/revoke/"
    assert build.signed_in(outsider).post(url).status_code == 404
    assert invitations.usable().count() == 1


def test_a_removed_manager_cannot_come_back_with_their_own_link(tenant, manager, mia, link):
    build.member(tenant, "max", "manager")
    members.remove(manager, by=OPERATOR)
    assert mia.post(link).status_code == 404


def test_a_member_neither_changes_role_nor_spends_it(tenant, link, reviewer, client):
    assert "already a member" in build.signed_in(reviewer).post(link).text
    assert tenant.memberships.get(user=reviewer.user).role == "reviewer"
    assert client.get(link).status_code == 200


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"username": "mia"}, "username"),
        ({"username": "MIA"}, "username"),
        ({"username": "ｍｉａ"}, "username"),
        ({"username": "<b>"}, "username"),
        ({"username": "a\0"}, "username"),
        ({"again": "something else"}, "again"),
        (passwords("short"), "password"),
        (passwords("1234567890"), "password"),
    ],
)
def test_a_wrong_value_makes_no_account_and_keeps_the_link(link, client, typed, field):
    assert list(errors(client.post(link, NEWCOMER | typed))) == [field]
    assert (User.objects.count(), client.get(link).status_code) == (1, 200)


def test_it_stays_dead_when_its_sender_becomes_a_manager_again(tenant, manager, link, client):
    build.member(tenant, "max", "manager")
    for role in ("reviewer", "manager"):
        members.change_role(manager, role, by=OPERATOR)
    assert client.get(link).status_code == 404
