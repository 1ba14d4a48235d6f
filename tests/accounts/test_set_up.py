import pytest
from django.test import Client
from django.utils import timezone

from reviewqueue.domain.team import tenants
from reviewqueue.models import Membership, SetUpLink, Tenant, User
from tests.support.team import errors, passwords, signed_in_as

TYPED = {"username": "root", "name": "Café Nord", **passwords()}


@pytest.fixture
def link(db):
    return tenants.set_up_link()


def test_it_makes_a_superuser_who_manages_the_first_tenant(link, client):
    assert client.post(link, TYPED).url == "/t/cafe-nord/settings/tokens/"
    member = Membership.objects.get()
    assert (member.role, member.user.is_superuser) == ("manager", True)
    assert signed_in_as(client) == "root"


def test_it_works_once(link, client):
    client.post(link, TYPED)
    assert Client().post(link, TYPED | {"username": "eve", "name": "Other"}).status_code == 404
    assert tenants.set_up_link() is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: User.objects.create(username="made-by-a-command"),
        lambda: SetUpLink.objects.update(expires_at=timezone.now()),
        tenants.set_up_link,
    ],
    ids=["an account exists", "expired", "a newer link"],
)
def test_it_stops_working(link, client, spoil):
    spoil()
    assert client.post(link, TYPED).status_code == 404


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"name": ""}, "name"),
        ({"name": "n" * 101}, "name"),
        ({"name": "東京"}, "slug"),
        ({"slug": "a/b"}, "slug"),
        ({"slug": "acme"}, "slug"),
        (passwords("short"), "password"),
    ],
)
def test_a_wrong_value_leaves_nothing_behind(tenant, link, client, typed, field):
    assert list(errors(client.post(link, TYPED | typed))) == [field]
    assert (User.objects.count(), Tenant.objects.count()) == (0, 1)
    assert client.get(link).status_code == 200
