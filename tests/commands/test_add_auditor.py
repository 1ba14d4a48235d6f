import pytest
from django.core.management import CommandError

from reviewqueue.models import User
from tests.support import build
from tests.support.team import PASSWORD, events, run, sign_in


def opened_by(username):
    client = sign_in(username)
    return [slug for slug in ("acme", "globex") if client.get(f"/t/{slug}/").status_code == 200]


def test_an_auditor_audits_future_tenants_too(tenant):
    run("add_auditor", "audrey", "--password-stdin", stdin=PASSWORD)
    build.tenant("globex")
    assert opened_by("audrey") == ["acme", "globex"]
    assert sign_in("audrey").get("/admin/").status_code == 200


def test_an_auditor_can_be_limited_to_one_tenant(tenant, other_tenant):
    run("add_auditor", "audrey", "--tenant=globex", "--password-stdin", stdin=PASSWORD)
    assert opened_by("audrey") == ["globex"]
    assert events(tenant) == []


def test_a_second_run_replaces_the_tenants_and_each_ledger_says_so(tenant, other_tenant):
    run("add_auditor", "audrey", "--password-stdin", stdin=PASSWORD)
    run("add_auditor", "audrey", "--tenant=globex")
    assert opened_by("audrey") == ["globex"]
    assert [event[0] for event in events(tenant)] == ["member_added", "member_removed"]
    detail = {"member": "audrey", "role": "auditor"}
    assert events(other_tenant) == [("member_added", "command line", detail)]


def test_an_unknown_tenant_creates_nothing(tenant):
    with pytest.raises(CommandError, match="no tenant"):
        run("add_auditor", "audrey", "--tenant=acme", "--tenant=nowhere")
    assert not User.objects.exists()


def test_an_auditor_can_be_removed_and_each_ledger_says_so(tenant):
    run("add_auditor", "audrey", "--password-stdin", stdin=PASSWORD)
    run("remove_auditor", "audrey")
    assert opened_by("audrey") == []
    assert [event[0] for event in events(tenant)] == ["member_added", "member_removed"]
    with pytest.raises(CommandError, match="is not an auditor"):
        run("remove_auditor", "audrey")
