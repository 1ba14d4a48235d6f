"""Separate processes, released together, on the same item."""

import multiprocessing
from collections import Counter

import pytest

from reviewqueue.domain import deciding, expiry, leases, releasing, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Refusal
from reviewqueue.models import Action, Decision, Item, Membership, Tenant
from tests.support import build
from tests.support.effort import effort
from tests.support.site import Site

ROUNDS = effort(quick=60, full=300)


def approve(item):
    deciding.decide(item, Choice(Action.APPROVE, None), by=build.PROGRAM)


def reject(item):
    member = Membership.objects.get(tenant=item.tenant_id, user__username="ana")
    voting.cast(member, item.pk, Choice(Action.REJECT, item.version))


def release(item):
    releasing.release(item, by=build.PROGRAM, release_id=build.unique("r"))


def withdraw(item):
    deciding.withdraw(item, by=build.PROGRAM)


def make_items(slug, approved, rounds=ROUNDS):
    tenant = build.tenant(slug)
    for name in ("ana", "ben"):
        build.member(tenant, name)
    items = [build.case(tenant) for _ in range(rounds)]
    return [(build.decided(item) if approved else item).pk for item in items]


def contend(move, pks, barrier):
    """Returns the items on which this process's move succeeded."""
    won = []
    for item in Item.objects.filter(pk__in=pks).order_by("pk"):
        barrier.wait(60)
        try:
            move(item)
        except Refusal:
            continue
        won.append(item.pk)
    return won


def work_through(slug, username, barrier):
    member = Membership.objects.get(tenant__slug=slug, user__username=username)
    offered = []
    barrier.wait(60)
    while item := leases.next_item(member):
        offered.append(item.pk)
        approve(item)
    return offered


def sweep(slug, barrier):
    barrier.wait(60)
    return expiry.sweep(Tenant.objects.get(slug=slug)).total()


def make_overdue(pks):
    for item in Item.objects.filter(pk__in=pks):
        build.overdue(item)


def decisions_per_item(pks):
    return set(Counter(Decision.objects.filter(item__in=pks).values_list("item")).values())


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    with (
        Site(tmp_path_factory.mktemp("races")) as site,
        site.new_shell() as one,
        site.new_shell() as other,
        multiprocessing.get_context("spawn").Manager() as manager,
    ):

        def race(first, second):
            barrier = manager.Barrier(2)
            running = [one.submit(*first, barrier), other.submit(*second, barrier)]
            return [each.result() for each in running]

        yield site, race


@pytest.mark.parametrize(
    ("first", "second", "approved"),
    [(approve, reject, False), (release, release, True), (release, withdraw, True)],
)
def test_a_race_has_one_outcome_in_every_round(arena, first, second, approved):
    site, race = arena
    pks = site.run(make_items, build.unique("t"), approved)

    won_first, won_second = race((contend, first, pks), (contend, second, pks))

    assert sorted(won_first + won_second) == pks
    assert site.run(decisions_per_item, pks) == {1 + approved}


def test_racing_reviewers_are_never_offered_the_same_item(arena):
    site, race = arena
    pks = site.run(make_items, "shared", False, 100)

    ana, ben = race((work_through, "shared", "ana"), (work_through, "shared", "ben"))

    assert sorted(ana + ben) == pks


def test_racing_sweeps_expire_each_item_once(arena):
    site, race = arena
    pks = site.run(make_items, "swept", False)
    site.run(make_overdue, pks)

    assert sum(race((sweep, "swept"), (sweep, "swept"))) == ROUNDS
    assert site.run(decisions_per_item, pks) == {1}
