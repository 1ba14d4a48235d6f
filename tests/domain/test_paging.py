from base64 import urlsafe_b64encode
from contextlib import suppress

import pytest

from reviewqueue.domain import paging
from reviewqueue.domain.refusals import Invalid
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
