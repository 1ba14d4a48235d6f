import pytest

from reviewqueue.domain import deciding, expiry, releasing
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import erasing
from reviewqueue.domain.insights import counting, reporting, rolling
from reviewqueue.domain.insights.counts import percentile
from reviewqueue.models import Rollup, Tally, Tenant
from tests.support import build
from tests.support.team import vote

pytestmark = pytest.mark.usefixtures("clock")


def report(tenant, span="7d"):
    while rolling.catch_up():
        pass
    return reporting.report(tenant, reporting.RANGES[span])


def stored():
    return list(Tally.objects.order_by("grain", "start").values_list("grain", "start", "counts"))


def test_arrivals_decisions_and_the_backlog_are_counted_by_day(tenant, clock):
    items = [build.case(tenant) for _ in range(5)]
    build.decided(items[0])
    clock.advance(days=2)
    build.decided(items[1], "reject")
    build.overdue(items[2])
    expiry.sweep()
    build.conflict(tenant)

    days = [(p.arrived, p.decided, p.dropped, p.backlog) for p in report(tenant).periods]

    assert days[-4:] == [(0, 0, 0, 0), (5, 1, 0, 4), (0, 0, 0, 4), (1, 1, 1, 3)]


def test_what_follows_an_approval_is_not_a_second_outcome(tenant):
    build.case(tenant)
    deciding.withdraw(build.decided(build.case(tenant)), by=build.PROGRAM)
    releasing.release(build.decided(build.case(tenant)), by=build.PROGRAM, release_id="r")

    found = report(tenant)

    assert found.totals["sources"] == {"case:default": {"accepted": 2}}
    assert found.periods[-1].backlog == found.waiting == 1


def test_waits_are_measured_against_the_target(tenant, clock):
    Tenant.objects.update(response_targets={"high": 900})
    for item in [build.case(tenant, priority="high") for _ in range(20)]:
        clock.advance(minutes=1)
        build.decided(item)

    totals = report(tenant).totals

    waits = [percentile(totals["waits"]["high"], percent) for percent in (50, 95)]
    assert waits == pytest.approx([600, 1140], rel=0.025)
    assert totals["targets"] == {"high": {"met": 15, "missed": 5}}


def test_a_reviewers_pace_leaves_out_their_breaks(tenant, reviewer, clock):
    for seconds in (0, 30, 3000, 3000, 3000, 30):
        clock.advance(seconds=seconds)
        vote(reviewer, build.case(tenant))
        report(tenant)

    totals = report(tenant).totals

    assert totals["reviewers"] == {"person:ana": {"accepted": 6}}
    assert percentile(totals["pace"]["person:ana"], 95) == pytest.approx(30, rel=0.025)


def test_a_vote_is_not_counted_until_its_item_is_settled(tenant, reviewer, colleague):
    Tenant.objects.update(approvals={"medium": 2})
    item = vote(reviewer, build.case(tenant))
    assert set(report(tenant).totals) == {"flow"}

    vote(colleague, item)
    assert set(report(tenant).totals["reviewers"]) == {"person:ana", "person:ben"}


def test_agreement_needs_the_same_choice_and_the_same_challenger(
    tenant, reviewer, colleague, manager
):
    Tenant.objects.update(approvals={"medium": 2})
    vote(colleague, vote(reviewer, build.case(tenant)))
    vote(colleague, vote(reviewer, build.case(tenant)), "reject")
    vote(reviewer, build.case(tenant), "reject")  # one opinion agrees with nobody
    build.conflict(tenant, "Alice", "Bob", handle_id="bob")
    line = build.conflict(tenant, "Alice", "Carol", handle_id="carol")
    for member, handle in ((reviewer, "bob"), (colleague, "carol"), (manager, "bob")):
        vote(member, line, "challenger", winner=line.adjudications.get(handle_id=handle).pk)

    assert report(tenant).totals["agreement"] == {"medium": {"agreed": 1, "split": 2}}


def test_tallies_hold_preset_reasons_and_nothing_erasable(tenant, reviewer):
    Tenant.objects.update(reason_presets=["Wrong fact"])
    for reason in ("Wrong fact", "penicillin"):
        item = build.case(tenant, "penicillin", source_kind="penicillin", reason="penicillin")
        vote(reviewer, item, "reject", reason=reason)

    assert report(tenant).totals["reasons"] == {"Wrong fact": {"declined": 1}}
    assert "penicillin" not in str([stored(), Rollup.objects.values().get()])


@pytest.mark.parametrize("size", [2, 3, 4])
def test_counting_again_in_other_batches_and_after_erasure_gives_the_same(
    tenant, reviewer, colleague, clock, monkeypatch, size
):
    Tenant.objects.update(approvals={"medium": 2})
    for action in ("approve", "reject", "approve"):
        clock.advance(minutes=7)
        vote(colleague, vote(reviewer, build.case(tenant, request_id="r")), action)
    report(tenant)
    before = stored()

    erasing.erase(tenant, erasing.Criteria(request_id="r"), by=OPERATOR, newest=2**31)
    Tally.objects.all().delete()
    Rollup.objects.all().delete()
    monkeypatch.setattr(counting, "BATCH", size)
    report(tenant)

    assert stored() == before


def test_two_nodes_that_count_the_same_batch_add_it_once(tenant):
    build.decided(build.case(tenant))
    Rollup.objects.create(tenant=tenant)
    batches = [counting.Batch(tenant, Rollup.objects.get()) for _ in range(2)]

    assert [rolling.save(batch, (0, 0)) for batch in batches] == [True, False]
    assert report(tenant).totals["flow"] == {"": {"arrived": 1, "decided": 1}}


def test_an_idle_job_costs_one_query(tenant, other_tenant, django_assert_num_queries):
    build.decided(build.case(tenant))
    rolling.catch_up()
    with django_assert_num_queries(1):
        rolling.catch_up()


def test_periods_that_no_range_shows_are_forgotten(tenant, clock):
    for days in (400, 40, 0):
        build.case(tenant)
        rolling.catch_up()
        clock.advance(days=days)

    assert [grain for grain, *_ in stored()] == ["day", "hour", "month", "month"]
    assert report(tenant, "12m").periods[0].backlog == 1


def test_the_backlog_is_banded_by_age(tenant, clock):
    oldest = build.conflict(tenant)
    for hours in (200, 2, 0):
        clock.advance(hours=hours)
        build.case(tenant)
    build.decided(build.case(tenant))

    found = report(tenant)

    assert (found.ages, found.oldest) == ([2, 1, 0, 0, 1], oldest.created_at)


def test_a_huge_backlog_is_not_counted_row_by_row(tenant, monkeypatch):
    monkeypatch.setattr(reporting, "MOST_COUNTED", 2)
    for _ in range(5):
        build.case(tenant)

    found = report(tenant)

    assert (found.ages[0], found.waiting) == (3, 5)
