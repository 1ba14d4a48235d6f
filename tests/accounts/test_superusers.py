import pytest

from reviewqueue.models import Tenant, User
from tests.support import build
from tests.support.team import errors, link_in, passwords

NEW, APPOINT = "/tenants/new/", "/tenants/acme/appoint/"


@pytest.fixture
def root(db):
    return build.signed_in(User.objects.create(username="root", is_superuser=True))


def members_of(slug):
    return list(Tenant.objects.get(slug=slug).memberships.values_list("user__username", "role"))


def test_a_new_tenant_gets_the_named_manager(root, outsider):
    root.post(NEW, {"name": "Acme", "manager": "oscar"})
    assert members_of("acme") == [("oscar", "manager")]
    assert root.get("/t/acme/settings/").status_code == 403


def test_a_link_appoints_someone_who_has_no_account(root, client):
    client.post(link_in(root.post(NEW, {"name": "Acme"}).text), {"username": "mia", **passwords()})
    assert members_of("acme") == [("mia", "manager")]


def test_a_lost_link_can_be_replaced(root, client):
    links = [link_in(root.post(url, {"name": "Acme"}).text) for url in (NEW, APPOINT)]
    assert [client.get(link).status_code for link in links] == [404, 200]


@pytest.mark.parametrize("fill", [lambda tenant: build.member(tenant, "ana"), build.case])
def test_a_superuser_cannot_enter_a_tenant_that_is_in_use(root, tenant, fill):
    link = link_in(root.post(APPOINT).text)
    fill(tenant)
    assert [root.post(url, {"manager": "root"}).status_code for url in (APPOINT, link)] == [404] * 2
    assert ("root", "manager") not in members_of("acme")


@pytest.mark.parametrize(
    ("field", "value"), [("manager", "nobody"), ("slug", "acme"), ("public_id", "acme")]
)
def test_a_wrong_value_makes_no_tenant(root, tenant, field, value):
    assert list(errors(root.post(NEW, {"name": "New", field: value}))) == [field]
    assert Tenant.objects.get() == tenant
