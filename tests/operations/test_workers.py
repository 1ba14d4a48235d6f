import os
import signal
import sys
from pathlib import Path

import httpx
import psycopg
import pytest
from django.db import connection

from tests.operations.programs import listening
from tests.support import build, payloads, team
from tests.support.site import POSTGRES_URL, Site, eventually
from tests.webhooks import support as webhooks
from tests.webhooks.receiver import Receiver

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]


def children(site):
    pid = site.process.pid
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def command_line(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def test_the_first_worker_is_a_fork_and_its_replacement_starts_afresh(own_site):
    (first,) = children(own_site)
    assert command_line(first) == command_line(own_site.process.pid)
    api = own_site.tenant().api()

    os.kill(first, signal.SIGKILL)
    eventually(lambda: first not in children(own_site))
    own_site.wait()

    assert command_line(own_site.process.pid) not in map(command_line, children(own_site))
    assert api.post("/cases", json=payloads.case()).json()["url"].startswith(own_site.url)


def test_the_address_listened_on_is_answered_without_a_public_url(tmp_path):
    with Site(tmp_path, host="127.0.0.2") as site:
        assert httpx.get(f"{site.start().url}/accounts/login/").status_code == 200


def cast_a_vote(slug):
    tenant = build.tenant(slug, undo=0.001)
    team.vote(build.member(tenant, "ana"), build.case(tenant, case_id="c"))


def status_in(site, slug, wait):
    api = site.api(site.run("make_token", [slug], ["submit"], "default"))
    return lambda: api.get("/cases/c", params={"wait": wait}).json()["status"]


@pytest.mark.skipif(not POSTGRES_URL, reason="SQLite has one lock for all tenants")
def test_a_tenant_whose_lock_is_held_delays_no_other_and_catches_up_afterwards(tmp_path):
    with Site(tmp_path) as site:
        for slug in ("stuck", "free"):
            site.run(cast_a_vote, slug)
        stuck, free = status_in(site, "stuck", 0), status_in(site, "free", 20)

        with psycopg.connect(site.env["DATABASE_URL"]) as holder:
            holder.execute("SELECT FROM reviewqueue_tenant WHERE slug = 'stuck' FOR NO KEY UPDATE")
            site.launch()
            eventually(lambda: listening(site.port))
            assert (free(), stuck()) == ("approved", "pending")
            site.wait()

        eventually(lambda: stuck() == "approved", 60)
    assert {it["error"] for it in site.records() if it.get("job") == "votes"} == {
        "OperationalError: canceling statement due to lock timeout"
    }


def owe_a_message(slug, url):
    tenant = build.tenant(slug)
    webhooks.add(tenant, url)
    build.case(tenant)


@pytest.mark.skipif(not POSTGRES_URL, reason="SQLite has one lock for all tenants")
def test_a_webhook_whose_row_is_held_delays_no_other(tmp_path):
    with Site(tmp_path, REVIEWQUEUE_WEBHOOK_NETWORKS="127.0.0.1") as site, Receiver() as receiver:
        for slug in ("stuck", "free"):
            site.run(owe_a_message, slug, receiver.url)

        with psycopg.connect(site.env["DATABASE_URL"]) as holder:
            holder.execute("UPDATE reviewqueue_webhook SET enabled = true WHERE id = 1")
            site.start()
            (post,) = eventually(lambda: receiver.posts)
            assert post.json["data"]["tenant_id"] == "free"

        assert eventually(lambda: receiver.posts[1:])[0].json["data"]["tenant_id"] == "stuck"


def spoil(slug):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE reviewqueue_tenant SET approvals = '{' WHERE slug = %s", [slug])


def test_a_row_that_cannot_be_read_stops_no_other_tenants_decisions(tmp_path):
    with Site(tmp_path) as site:
        for slug in ("spoilt", "sound"):
            site.run(cast_a_vote, slug)
        site.run(spoil, "spoilt")
        status = status_in(site, "sound", 20)

        site.launch()
        eventually(lambda: listening(site.port))

        assert status() == "approved"
        site.wait()
