from django.utils import timezone

from reviewqueue.domain import leases
from reviewqueue.models import Decision, Item
from tests.support import build


def test_work_is_offered_by_priority_then_oldest_first(tenant, reviewer):
    low, old, new, critical = (
        build.case(tenant, priority=name) for name in ("low", "medium", "medium", "critical")
    )
    offered = []
    while item := leases.next_item(reviewer):
        offered.append(build.decided(item))

    assert offered == [critical, old, new, low]


def test_two_reviewers_are_never_offered_the_same_item(tenant, reviewer, colleague, manager):
    first, second = build.case(tenant), build.case(tenant)

    assert [leases.next_item(m) for m in (reviewer, colleague, manager)] == [first, second, None]
    assert leases.end_of_round(manager) == "with_colleagues"


def test_asking_again_gives_the_same_item_and_holds_no_second_one(tenant, reviewer, colleague):
    first, second = build.case(tenant), build.case(tenant)

    assert [leases.next_item(m) for m in (reviewer, reviewer, colleague)] == [first, first, second]


def test_a_lease_that_is_not_renewed_runs_out(tenant, reviewer, colleague):
    item = build.case(tenant)
    leases.next_item(reviewer)
    Item.objects.update(leased_until=timezone.now())

    assert leases.next_item(colleague) == item
    assert not leases.renew(reviewer, build.fresh(item))


def test_a_skipped_item_is_free_for_others_and_returns_next_round(tenant, reviewer, colleague):
    item = build.case(tenant)
    leases.next_item(reviewer)
    leases.skip(reviewer, item.pk)

    assert leases.next_item(reviewer) is None
    assert leases.end_of_round(reviewer) == "only_skipped"
    assert leases.end_of_round(colleague) == "new_work"
    leases.start_new_round(reviewer)
    assert leases.next_item(reviewer) == item
    assert not Decision.objects.exists()


def test_a_renewal_that_crossed_a_skip_does_not_take_the_item_back(tenant, reviewer, colleague):
    item = build.case(tenant)
    leases.next_item(reviewer)
    leases.skip(reviewer, item.pk)
    leases.renew(reviewer, build.fresh(item))

    assert leases.next_item(colleague) == item


def test_overdue_items_and_other_tenants_items_are_not_offered(tenant, other_tenant, reviewer):
    build.overdue(build.case(tenant))
    build.case(other_tenant)

    assert leases.next_item(reviewer) is None
    assert leases.end_of_round(reviewer) == "nothing_left"
