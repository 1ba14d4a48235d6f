import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support import payloads
from tests.support.api import refusal
from tests.support.site import Site, eventually

pytestmark = pytest.mark.slow


def causes(site):
    messages = (record["message"].partition(": ") for record in site.records())
    return [cause for what, _, cause in messages if what == "The database is unavailable"]


@contextmanager
def no_room(site):
    """No file of the server's can be written past its first page."""
    pid = site.process.pid
    pids = [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for each in pids:
        resource.prlimit(each, resource.RLIMIT_FSIZE, (4096, usual[1]))
    yield
    for each in pids:
        resource.prlimit(each, resource.RLIMIT_FSIZE, usual)


def test_the_server_says_503_while_postgresql_is_down_and_then_recovers(postgres, tmp_path):
    with Site(tmp_path, DATABASE_URL=postgres.new_database()) as site, ThreadPoolExecutor() as pool:
        tenant = site.start().tenant()
        api, cookies = tenant.api("submit", "decide"), {"sessionid": tenant.session("ana")}
        api.post("/cases", json=payloads.case(case_id="c"))
        waiter = pool.submit(api.get, "/cases/c", params={"wait": 25})
        assert api.get("/cases/c", params={"wait": 0.3}).is_success

        postgres.stop()
        try:
            call, page = api.get("/cases/c"), httpx.get(tenant.url, cookies=cookies)
            health, cut_short = httpx.get(f"{site.url}/healthz"), waiter.result(timeout=15)
        finally:
            postgres.start()

        assert refusal(call) == refusal(cut_short) == (503, "unavailable")
        assert (page.status_code, page.headers["Retry-After"]) == (503, "1")
        assert "The database is unavailable" in page.text
        assert (health.status_code, health.json()["database"]) == (503, "unavailable")
        assert any("Connection refused" in cause for cause in causes(site))

        assert httpx.get(tenant.url, cookies=cookies).status_code == 200
        api.post("/cases", json=payloads.case(case_id="brief", ttl_seconds=1))
        assert api.get("/cases/brief", params={"wait": 20}).json()["status"] == "expired"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_the_server_says_503_while_the_disk_is_full_and_then_recovers(tmp_path):
    with Site(tmp_path, DATABASE_URL="") as site:
        tenant = site.start().tenant()
        api, cookies = tenant.api(), {"sessionid": tenant.session("ana")}
        api.post("/cases", json=payloads.case(case_id="before"))

        with no_room(site):
            call = api.post("/cases", json=payloads.case(case_id="during"))
            page = httpx.get(tenant.url, cookies=cookies)  # which saves its session
            read = api.get("/cases/before")

        assert (refusal(call), page.status_code) == ((503, "unavailable"), 503)
        assert read.status_code == 200
        assert "disk I/O error" in eventually(lambda: causes(site))
        assert api.post("/cases", json=payloads.case(case_id="during")).status_code == 201
        assert httpx.get(tenant.url, cookies=cookies).status_code == 200
        assert site.command("verify_audit").returncode == 0


def test_a_command_names_the_reason_why_it_cannot_connect(postgres, tmp_path):
    failed = Site(tmp_path, DATABASE_URL=f"{postgres.new_database()}x").command("sweep_expired")

    assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)
    assert "does not exist" in failed.stderr
