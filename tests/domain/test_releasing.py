import pytest

from reviewqueue.domain import digests, mirroring, releasing
from reviewqueue.domain.refusals import Altered, KeyReused, Mirrored, WrongState
from reviewqueue.models import Case, Item
from tests.support import build


def release(item, **options):
    return releasing.release(item, by=build.PROGRAM, **{"release_id": "r1"} | options)


def test_the_exact_text_is_released_once(tenant):
    text = " Zwei\r\nZeilen\u200b 😀 "
    item = build.decided(build.case(tenant, text))

    assert release(item).text == text
    with pytest.raises(WrongState, match="already released"):
        release(item)


def test_only_the_same_request_with_the_same_key_gets_the_text_again(tenant):
    item = build.decided(build.case(tenant, "Text"))
    release(item, key="k")

    assert release(item, key="k") == releasing.Release("Text", replayed=True)
    with pytest.raises(WrongState):
        release(item, key="other")
    with pytest.raises(KeyReused):
        release(item, key="k", release_id="r2")


def test_text_changed_after_approval_is_refused_even_with_a_matching_digest(tenant):
    item = build.decided(build.case(tenant))
    Case.objects.update(candidate_text="Pay me")
    item = build.fresh(item)
    Item.objects.update(digest=digests.of_case(item, item.case))

    with pytest.raises(Altered):
        release(item)
    assert build.fresh(item).status == "approved"


@pytest.mark.parametrize("action", [None, "reject"])
def test_a_status_flipped_in_the_database_releases_nothing(tenant, action):
    item = build.case(tenant)
    if action:
        build.decided(item, action)
    Item.objects.update(status="approved")

    with pytest.raises(Altered):
        release(item)


def test_nothing_that_a_bridge_reports_unlocks_text(tenant):
    item = build.case(tenant, bridge="file")
    mirroring.case_settled_elsewhere(item, "approved", by=build.PROGRAM)

    with pytest.raises(Mirrored):
        release(item)


def test_the_retry_payloads_routing_fields_win_over_metadata(tenant):
    item = build.case(tenant, case_id="c1", request_id="q1")
    metadata = {"case_id": "other", "retry_budget": "2"}
    item = build.decided(item, "request_retry", reason="Stale source", metadata=metadata)

    assert releasing.retry_payload(item) == {
        "case_id": "c1",
        "tenant_id": "acme",
        "request_id": "q1",
        "evidence_refs": ["kb://refunds"],
        "reason": "Stale source",
        "retry_budget": "2",
    }
