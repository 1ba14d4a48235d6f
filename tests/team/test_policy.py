from datetime import timedelta

import pytest

from reviewqueue.domain.team import policy
from reviewqueue.models import Tenant
from tests.support import build
from tests.support.team import errors, events

PAGE = "/t/acme/settings/policy/"


def as_shown(client):
    """What the browser would post if nothing were touched."""
    form = client.get(PAGE).context["form"]
    return {field.name: field.value() for field in form if field.value()}


def test_the_form_covers_every_rule_of_a_tenant():
    identity = {"id", "slug", "name", "public_id", "created_at", "paused", "has_webhooks"}
    assert {field.name for field in Tenant._meta.fields} - identity == set(policy.FIELDS)


def test_every_rule_can_be_changed_and_reads_back(tenant, mia):
    typed = {
        "ttl": "36h",
        "undo_window": "0",
        "retention": "90d",
        "reason_presets": " Wrong dose \r\n\r\nOff topic\r\nWrong dose",
        "reason_required": "on",
        "auditors_read_notes": "on",
        "approvals_critical": "3",
        "target_high": "15m",
    }
    mia.post(PAGE, as_shown(mia) | typed)
    assert "Nothing had changed" in mia.post(PAGE, as_shown(mia), follow=True).text
    mia.post(PAGE, as_shown(mia) | {"totp_required": "on", "undo_window": "9s"})
    assert Tenant.objects.values(*policy.FIELDS).get() == {
        "ttl": timedelta(hours=36),
        "undo_window": timedelta(seconds=9),
        "retention": timedelta(days=90),
        "reason_presets": ["Wrong dose", "Off topic"],
        "reason_required": True,
        "auditors_read_notes": True,
        "totp_required": True,
        "approvals": {"critical": 3},
        "response_targets": {"high": 900},
    }
    assert len(events(tenant)) == 2


def test_the_event_holds_what_changed_but_no_free_text(tenant, mia):
    mia.post(PAGE, as_shown(mia) | {"ttl": "1h", "reason_presets": "Ask Dr Jones"})
    detail = {"ttl": {"from": None, "to": 3600}, "reason_presets": {"from": 0, "to": 1}}
    assert events(tenant) == [("policy_changed", "mia", detail)]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("ttl", "0"),
        ("ttl", "-1h"),
        ("ttl", "24"),
        ("undo_window", ""),
        ("undo_window", "6m"),
        ("retention", "90s"),
        ("retention", "0"),
        ("reason_presets", "x" * 201),
        ("reason_presets", "\n".join(map(str, range(21)))),
        ("reason_presets", "a\0"),
        ("approvals_low", "0"),
        ("approvals_low", "11"),
        ("approvals_low", "two"),
        ("approvals_low", ""),
        ("target_low", "0"),
        ("target_low", "soon"),
    ],
)
def test_a_wrong_value_changes_nothing(tenant, mia, field, value):
    before = Tenant.objects.values().get()
    response = mia.post(PAGE, as_shown(mia) | {"reason_required": "on", field: value})
    assert (response.status_code, list(errors(response))) == (422, [field])
    assert (Tenant.objects.values().get(), events(tenant)) == (before, [])


def test_an_old_form_does_not_undo_a_colleagues_change(tenant, mia):
    old, max_ = as_shown(mia), build.signed_in(build.member(tenant, "max", "manager"))
    max_.post(PAGE, old | {"approvals_critical": "2"})
    assert "A colleague has changed" in mia.post(PAGE, old | {"ttl": "1h"}).text
    assert Tenant.objects.values_list("approvals", "ttl").get() == ({"critical": 2}, None)


def test_a_quorum_larger_than_the_team_is_pointed_out(mia, viewer):
    page = mia.post(PAGE, as_shown(mia) | {"approvals_high": "2"}, follow=True).text
    assert "need 2 approvals, but only 1 person" in page
