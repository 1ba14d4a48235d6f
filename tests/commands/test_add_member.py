import pytest
from django.core.management import CommandError

from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.team import accounts
from reviewqueue.models import User
from tests.support.team import (
    NEW_PASSWORD,
    PASSWORD,
    events,
    link_in,
    passwords,
    run,
    sign_in,
    signed_in_as,
    with_password,
)


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_password_comes_from_standard_input(tenant, ending):
    out, _ = run("add_member", "acme", "ana", "--password-stdin", stdin=PASSWORD + ending)
    assert out == "ana is a reviewer of Acme.\n"
    assert signed_in_as(sign_in("ana")) == "ana"
    detail = {"member": "ana", "role": "reviewer"}
    assert events(tenant) == [("member_added", "command line", detail)]


def test_without_a_password_it_prints_a_link_that_works_once(tenant, client):
    link = link_in(run("add_member", "acme", "ana")[0])
    assert client.post(link, passwords()).status_code == 302
    assert signed_in_as(client) == "ana"
    assert client.get(link).status_code == 404


def test_an_existing_account_keeps_its_password_and_gets_no_link(tenant, outsider):
    with_password(outsider)
    out, _ = run("add_member", "acme", "OSCAR", "--role=viewer")
    assert out == "oscar is a viewer of Acme.\nThe account already existed.\n"
    assert signed_in_as(sign_in("oscar")) == "oscar"


def test_a_name_is_one_account_whatever_the_case_of_its_accents(tenant):
    """SQLite folds only ASCII, and PostgreSQL would refuse the twins when they were moved there."""
    for name in ("Éva.K", "éva.k", "évaxk"):
        run("add_member", "acme", name)
    assert set(User.objects.values_list("username", flat=True)) == {"Éva.K", "évaxk"}
    with pytest.raises(Invalid, match="already exists"):
        accounts.create("éVA.k")


def test_it_never_replaces_a_password(tenant, outsider):
    with_password(outsider)
    with pytest.raises(CommandError, match="reset_sign_in"):
        run("add_member", "acme", "oscar", "--password-stdin", stdin=NEW_PASSWORD)
    assert signed_in_as(sign_in("oscar")) == "oscar"
    assert not tenant.memberships.exists()


def test_running_it_again_changes_nothing(tenant):
    run("add_member", "acme", "mia", "--role=manager", "--password-stdin", stdin=PASSWORD)
    run("add_member", "acme", "mia", "--password-stdin", stdin=PASSWORD)
    assert (tenant.memberships.get().role, len(events(tenant))) == ("manager", 1)


def test_a_named_role_replaces_the_old_one(tenant, reviewer):
    run("add_member", "acme", "ana", "--role=manager")
    assert tenant.memberships.get().role == "manager"


@pytest.mark.parametrize(
    ("arguments", "password", "named"),
    [
        (["nowhere", "ana"], PASSWORD, "no tenant"),
        (["acme", "two words"], PASSWORD, "username"),
        (["acme", "\udcff"], PASSWORD, "username"),
        (["acme", "a" * 151], PASSWORD, "username"),
        (["acme", "ana", "--role=boss"], PASSWORD, "role"),
        (["acme", "ana"], "", "too short"),
        (["acme", "ana"], "password123", "too common"),
        (["acme", "ana"], "long enough \udcff", "password"),
    ],
)
def test_a_wrong_value_is_named_and_creates_no_account(tenant, arguments, password, named):
    with pytest.raises(CommandError, match=named):
        run("add_member", *arguments, "--password-stdin", stdin=password)
    assert not User.objects.exists()
