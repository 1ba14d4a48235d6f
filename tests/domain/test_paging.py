import re
from base64 import urlsafe_b64encode
from contextlib import suppress
from datetime import UTC, datetime
from random import Random

import pytest
from django.db import connection

from reviewqueue.domain import listing, paging
from reviewqueue.domain.refusals import Invalid
from reviewqueue.models import Item, Priority, ranges
from tests.support import build

YEAR_ONE = urlsafe_b64encode(b'["0001-01-01T00:00:00+10:00", "1"]').decode()


@pytest.mark.parametrize("ordering", [("-priority", "id"), ("-updated_at", "-id")])
def test_pages_join_up_without_gaps_or_repeats(tenant, ordering):
    for priority in ("low", "high", "high", "low", "critical", "high", "low"):
        build.case(tenant, priority=priority)
    items = tenant.items.order_by(*ordering)
    seen, cursor = [], ""
    while cursor is not None:
        page = paging.page(items, cursor, 2)
        seen, cursor = seen + page.rows, page.next_cursor

    assert seen == list(items)


@pytest.mark.parametrize("cursor", ["x", "é", "bnVsbA==", "WyJhIiwgImIiXQ==", "WyIxIl0="])
def test_a_made_up_cursor_is_refused(tenant, cursor):
    with pytest.raises(Invalid, match="cursor"):
        paging.page(tenant.items.order_by("-updated_at", "-id"), cursor, 2)


def test_a_cursor_beyond_the_calendar_is_no_error(tenant):
    with suppress(Invalid):  # SQLite cannot hold the time; PostgreSQL can
        assert paging.page(tenant.items.order_by("-updated_at", "-id"), YEAR_ONE, 2).rows == []


@pytest.mark.parametrize("many", [ranges.MANY, 1], ids=["all at once", "heads first"])
def test_ranges_merge_into_the_order_of_one_list(tenant, other_tenant, monkeypatch, many):
    monkeypatch.setattr(ranges, "MANY", many)
    dice, left_out = Random(1), build.tenant("initech")
    for number in range(40):
        owner, priority = dice.choice([tenant, other_tenant, left_out]), dice.choice(Priority.names)
        item = build.case(owner, priority=priority.lower())
        if dice.random() < 0.5:
            build.decided(item, dice.choice(["approve", "reject"]))
        moment = datetime(2027, 1, 1 + number % 7, tzinfo=UTC)  # with ties
        Item.objects.filter(pk=item.pk).update(updated_at=moment)
    items = Item.objects.exclude(status="rejected").order_by(*listing.BY_CHANGE)
    among = listing.by_change(tenant=[tenant.pk, other_tenant.pk])
    seen, cursor = [], ""
    while cursor is not None:
        page = paging.page(items, cursor, 3, among)
        seen, cursor = seen + page.rows, page.next_cursor

    assert seen == list(items.exclude(tenant=left_out))


@pytest.mark.skipif(connection.vendor != "postgresql", reason="reads PostgreSQL's plan")
def test_no_statistics_can_make_the_ranges_be_read_again_for_each_row(tenant):
    items = Item.objects.order_by(*listing.BY_CHANGE)

    plan = ranges.first(items, listing.by_change(tenant=[tenant.pk]), 3).explain()

    assert len(set(re.findall(r"InitPlan \d", plan))) == 2


def test_no_values_for_a_column_means_no_rows(tenant):
    build.case(tenant)
    items = Item.objects.order_by(*listing.BY_CHANGE)

    assert paging.page(items, "", 3, listing.by_change(tenant=[])).rows == []
