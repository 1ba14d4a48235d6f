from datetime import timedelta

import pytest
from django.core.management import CommandError

from reviewqueue.models import Priority, Tenant
from tests.support.team import events, run

pytestmark = pytest.mark.django_db


def test_a_slug_is_enough():
    run("create_tenant", "acme")
    tenant = Tenant.objects.get()
    assert (tenant.name, tenant.public_id, tenant.ttl) == ("acme", "acme", None)
    assert (tenant.undo_window, tenant.approvals) == (timedelta(seconds=5), {})
    assert "Factually wrong" in tenant.reason_presets
    assert [event[:2] for event in events(tenant)] == [("tenant_created", "command line")]


def test_options_set_the_policy():
    options = ["--name=Acme Ltd", "--id=org/東京 1", "--ttl=24h", "--undo=0", "--approvals=2"]
    run("create_tenant", "acme", *options)
    tenant = Tenant.objects.get()
    assert (tenant.name, tenant.public_id) == ("Acme Ltd", "org/東京 1")
    assert (tenant.ttl, tenant.undo_window) == (timedelta(days=1), timedelta())
    assert {tenant.approvals_needed(priority) for priority in Priority} == {2}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["acme"], "slug"),
        (["two words"], "slug"),
        ([""], "slug"),
        (["x" * 51], "slug"),
        (["new", "--id=acme"], "public_id"),
        (["new", "--id=\udcff"], "public_id"),
        (["new", "--name=a\x1b[2J"], "name"),
        (["new", "--ttl=0"], "ttl"),
        (["new", "--ttl=soon"], "ttl"),
        (["new", "--undo=5h"], "undo"),
        (["new", "--approvals=0"], "approvals"),
        (["new", "--approvals=11"], "approvals"),
    ],
)
def test_a_wrong_value_is_named_and_creates_nothing(tenant, arguments, named):
    with pytest.raises(CommandError, match=named):
        run("create_tenant", *arguments)
    assert Tenant.objects.get() == tenant
