"""One job serves every tenant, so no line may be too long for it to settle."""

import sqlite3
from contextlib import contextmanager

import pytest
from django.db import connection
from django.utils import timezone

from reviewqueue.domain import expiry
from reviewqueue.domain.intake import AdjudicationSubmission, submit_adjudications
from reviewqueue.models import Adjudication, Item, Line
from tests.support import build, payloads

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="a limit of SQLite's")
LIMIT = 999  # it is 32,766 unless SQLite was built with another


@contextmanager
def few_parameters():
    was = connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, LIMIT)
    try:
        yield
    finally:
        connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, was)


def queue(tenant, rows):
    submit_adjudications(tenant, "default", [AdjudicationSubmission.parse(row) for row in rows])


def test_a_sweep_can_hold_more_rows_than_a_query_takes_parameters(tenant):
    queue(tenant, [payloads.row(subject=f"s{n % 10}") for n in range(LIMIT + 1)])
    Item.objects.update(expires_at=timezone.now())

    with few_parameters():
        assert expiry.sweep() == {"adjudication": 10}

    assert set(Adjudication.objects.values_list("verdict", flat=True)) == {"Unknown"}


def test_a_pick_can_end_more_contests_than_a_query_takes_parameters(tenant):
    queue(tenant, [payloads.row(subject=f"s{n}") for n in range(LIMIT + 1)])
    Item.objects.update(status="expired", contested_at=timezone.now())
    item = build.conflict(tenant)
    Line.objects.update(key=item.line.key)  # as if one line had expired that often

    with few_parameters():
        build.decided(item, "incumbent")

    assert not Item.objects.exclude(contested_at=None).exists()
