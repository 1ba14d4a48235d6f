"""Two nodes on one PostgreSQL, started together on an empty database."""

from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest

from tests.operations import inside
from tests.support import payloads
from tests.support.site import Site, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def nodes(postgres, tmp_path_factory):
    shared = {"DATABASE_URL": postgres.new_database(), "REVIEWQUEUE_SECRET_KEY": "shared" * 10}
    first, second = (Site(tmp_path_factory.mktemp("node"), **shared).launch() for _ in range(2))
    try:
        first.wait(), second.wait()
        with first:
            yield first, second
    finally:
        first.stop(), second.stop()


def test_nodes_that_start_together_migrate_once(nodes):
    counts = "SELECT DISTINCT count(*) FROM django_migrations GROUP BY app, name"

    assert nodes[0].run(inside.sql, counts) == [(1,)]
    assert [node.records() for node in nodes] == [[], []]


def test_a_decision_on_one_node_wakes_a_waiter_on_the_other(nodes):
    token = nodes[0].tenant().token("submit", "decide")
    here, there = (node.api(token) for node in nodes)
    here.post("/cases", json=payloads.case(case_id="c"))

    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(there.get, "/cases/c", params={"wait": 25})
        assert there.get("/cases/c", params={"wait": 0.3}).json()["status"] == "pending"
        here.post("/cases/c/decisions", json={"reviewer_id": "a", "action": "approve"})

        assert waiter.result(timeout=15).json()["status"] == "approved"


def test_both_nodes_sweep_and_each_item_expires_once(nodes):
    api = nodes[0].api(nodes[0].tenant().token())
    cases = [payloads.case(case_id=f"e{n}", ttl_seconds=1) for n in range(500)]
    api.post("/cases/batch", json={"items": cases})

    expiries = """SELECT count(*), count(DISTINCT item_id) FROM reviewqueue_ledgerentry
        WHERE action = 'expire'"""
    eventually(lambda: nodes[0].run(inside.sql, expiries) == [(500, 500)])
    assert [node.records() for node in nodes] == [[], []]


def test_a_request_waits_for_a_busy_pool_instead_of_failing(nodes):
    apis = [nodes[0].tenant().api() for _ in range(16)]  # more than the pool has connections

    with psycopg.connect(nodes[0].env["DATABASE_URL"]) as holder, ThreadPoolExecutor(16) as pool:
        holder.execute("SELECT 1 FROM reviewqueue_tenant FOR UPDATE")
        posts = [pool.submit(api.post, "/cases", json=payloads.case()) for api in apis]
        assert not wait(posts, timeout=1.5).done
        holder.commit()

    assert [post.result().status_code for post in posts] == [201] * 16


def test_requests_that_wait_for_one_tenants_lock_leave_connections_for_the_others(nodes):
    stuck, free = nodes[0].tenant(), nodes[0].tenant().api()
    apis = [stuck.api() for _ in range(16)]

    with ThreadPoolExecutor(16) as pool, psycopg.connect(nodes[0].env["DATABASE_URL"]) as holder:
        holder.execute("SELECT 1 FROM reviewqueue_tenant WHERE slug = %s FOR UPDATE", [stuck.slug])
        posts = [pool.submit(api.post, "/cases", json=payloads.case()) for api in apis]
        assert not wait(posts, timeout=1.5).done

        assert free.post("/cases", json=payloads.case()).status_code == 201

    assert [post.result().status_code for post in posts] == [201] * 16
