import pytest

from reviewqueue.domain import expiry, leases
from tests.support import build, payloads
from tests.support.api import Api, refusal
from tests.support.team import events, vote

RELEASE = {"reviewer_id": "bot", "release_id": "r1"}


@pytest.fixture
def resume(mia):
    """Pauses the tenant."""
    mia.post("/t/acme/settings/pause/")
    return lambda: mia.post("/t/acme/settings/resume/")


def test_each_flip_is_one_event(tenant, mia):
    for switch in ("pause", "pause", "resume", "resume"):
        mia.post(f"/t/acme/settings/{switch}/")
    assert events(tenant) == [("paused", "mia", {}), ("resumed", "mia", {})]


def test_intake_and_deciding_go_on_but_nothing_is_released(tenant, reviewer, resume):
    api = Api(tenant)
    assert api.post("/cases", payloads.case(case_id="c")).status_code == 201
    assert vote(reviewer, tenant.items.get()).status == "approved"
    assert refusal(api.post("/cases/c/release", RELEASE)) == (423, "paused")
    resume()
    assert api.post("/cases/c/release", RELEASE).json() == {"text": payloads.TEXT}


def test_a_manager_cannot_release_by_hand_either(tenant, mia, resume):
    item = build.decided(build.case(tenant))
    mia.post(f"{item.get_absolute_url()}release/")
    assert build.fresh(item).status == "approved"


def test_nothing_is_delivered(tenant, reviewer, resume):
    api = Api(tenant)
    vote(reviewer, build.conflict(tenant), "challenger")
    assert api.get("/deliveries").json()["items"] == []
    resume()
    assert len(api.get("/deliveries").json()["items"]) == 1


def test_nothing_expires_here_but_other_tenants_go_on(tenant, other_tenant, resume):
    items = [build.overdue(build.case(each)) for each in (tenant, other_tenant)]
    expiry.sweep()
    assert [build.fresh(item).status for item in items] == ["pending", "expired"]
    resume()
    expiry.sweep()
    assert build.fresh(items[0]).status == "expired"


def test_an_item_past_its_deadline_still_cannot_be_decided(tenant, reviewer, resume):
    item = build.overdue(build.case(tenant, case_id="c"))
    assert leases.next_item(reviewer) is None
    decision = {"reviewer_id": "ana", "action": "approve"}
    assert Api(tenant, "decide").post("/cases/c/decisions", decision).status_code == 409
    assert build.fresh(item).status == "pending"


def test_a_program_waits_on_while_a_running_tenants_case_expires(site):
    paused, running = (site.tenant(ttl=1, paused=each).api() for each in (True, False))
    for api in (paused, running):
        api.post("/cases", json=payloads.case(case_id="c"))
    assert running.get("/cases/c?wait=25").json()["status"] == "expired"
    assert paused.get("/cases/c?wait=0.5").json()["status"] == "pending"
