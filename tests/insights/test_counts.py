import math
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewqueue.domain.insights import periods
from reviewqueue.domain.insights.counts import bucket, percentile
from reviewqueue.models import Grain


@given(st.lists(st.floats(1, 1e9), min_size=1), st.sampled_from([50, 95]))
def test_a_percentile_is_within_two_and_a_half_percent(seconds, percent):
    exact = sorted(seconds)[math.ceil(len(seconds) * percent / 100) - 1]
    assert percentile(Counter(map(bucket, seconds)), percent) == pytest.approx(exact, rel=0.025)


def test_under_a_second_is_nought_and_nothing_has_no_percentile():
    assert percentile(Counter(map(bucket, [-5, 0, 0.9])), 95) == 0
    assert percentile(Counter(), 50) is None


def test_months_are_the_calendars(monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2028, 3, 31, 23, tzinfo=UTC))
    starts = [f"{each:%Y-%m-%d %H}" for each in periods.latest(Grain.MONTH, 4)]
    assert starts == ["2027-12-01 00", "2028-01-01 00", "2028-02-01 00", "2028-03-01 00"]
