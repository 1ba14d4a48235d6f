import os
import signal
import sys
from pathlib import Path

import httpx
import pytest

from tests.support import payloads
from tests.support.site import Site, eventually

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
