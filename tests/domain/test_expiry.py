from datetime import timedelta

from reviewqueue.domain import expiry
from reviewqueue.models import Decision
from tests.support import build


def lifetime(item):
    return item.expires_at and item.expires_at - item.created_at


def test_an_items_ttl_replaces_the_tenants_and_by_default_there_is_none(tenant):
    hasty = build.tenant("hasty", ttl=60)

    assert lifetime(build.case(tenant)) is None
    assert lifetime(build.case(hasty)) == timedelta(seconds=60)
    assert lifetime(build.case(hasty, ttl_seconds=600)) == timedelta(seconds=600)


def test_a_line_waits_for_its_latest_deadline(tenant):
    build.conflict(tenant, expires_at="2100-01-01T00:00:00Z")

    assert build.conflict(tenant, "Alice", "Carol", ttl_seconds=5).expires_at.year == 2100
    assert build.conflict(tenant, "Alice", "Dan").expires_at is None


def test_the_sweep_expires_overdue_pending_items_and_picks_no_side(tenant, monkeypatch):
    monkeypatch.setattr(expiry, "BATCH", 2)
    cases = [build.overdue(build.case(tenant)) for _ in range(3)]
    build.conflict(tenant)
    line = build.overdue(build.conflict(tenant, "Alice", "Carol"))
    approved = build.overdue(build.decided(build.case(tenant)))
    in_time = build.case(tenant, ttl_seconds=60)

    assert expiry.preview() == expiry.sweep() == {"case": 3, "adjudication": 1}
    statuses = [build.fresh(item).status for item in (*cases, line, approved, in_time)]
    assert statuses == ["expired"] * 4 + ["approved", "pending"]
    assert [row.verdict for row in line.adjudications.all()] == ["Unknown", "Unknown"]
    assert Decision.objects.filter(action="expire", actor_type="system").count() == 4


def test_a_sweep_of_one_tenant_leaves_the_others(tenant, other_tenant):
    theirs = build.overdue(build.case(other_tenant))

    assert not expiry.sweep(tenant)
    assert build.fresh(theirs).status == "pending"
