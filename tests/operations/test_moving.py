import pytest
from django.db import IntegrityError

from tests.operations import inside
from tests.support import payloads
from tests.support.site import Site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("old"), DATABASE_URL="") as site:
        site.secret = site.run(inside.fill)
        yield site


@pytest.fixture
def new(old, postgres):
    return Site(old.folder, DATABASE_URL=postgres.new_database())


def move(old, new):
    old.run(inside.disconnect)
    return new.command("move_to_postgres")


def test_everything_moves_exactly_and_goes_on_working(old, new):
    before = old.run(inside.rows)
    old.run(inside.owe_a_scrub)

    moved = move(old, new)

    assert (moved.returncode, moved.stderr) == (0, "")
    with new:
        assert new.run(inside.rows) == before
        assert new.command("verify_audit").returncode == 0
        assert new.run(inside.search, "penicil* 霉素") == ["open"]
        assert new.run(inside.totp_secret) == inside.TOTP_SECRET
        assert new.run(inside.next_token_id) == old.run(inside.next_token_id)
        assert new.start().api(old.secret).post("/cases", json=payloads.case()).status_code == 201
        with pytest.raises(IntegrityError, match="append-only"):
            new.run(inside.sql, "DELETE FROM reviewqueue_ledgerentry")
    assert "already has accounts or tenants" in move(old, new).stderr


def test_a_file_in_use_is_not_moved(old, new):
    old.run(inside.sql, "SELECT count(*) FROM reviewqueue_tenant")  # and it stays connected

    refused = new.command("move_to_postgres")

    assert refused.returncode == 1
    assert "Stop the server" in refused.stderr


def test_a_table_that_would_be_left_behind_stops_the_move(old, new):
    old.run(inside.sql, "CREATE TABLE extras (id)")
    refused = move(old, new)
    old.run(inside.sql, "DROP TABLE extras")

    assert refused.returncode == 1
    assert "'extras' belongs to no model" in refused.stderr
