"""The manual's commands and samples, against a real server."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import director_ai
import httpx
import mempill
import pytest

from reviewqueue_client import HumanReviewQueue
from reviewqueue_client.mempill import HumanOracle
from tests.docs import inside, manual
from tests.docs.reviewer import saying_yes
from tests.operations.programs import program
from tests.support import payloads
from tests.support.site import MANAGE, Site, eventually
from tests.webhooks.receiver import Receiver

pytestmark = pytest.mark.slow

LOG_RECORD = manual.code("deploy.md", '"request_id"')
CONNECTING = manual.code("sdk.md", "export REVIEWQUEUE_URL")
TERMINAL = manual.code("sdk.md", "reviewqueue-client review")
CURL = manual.code("api.md", "curl ")
AUDIT = manual.code("auditing.md", "add_auditor")
ERASURE = manual.code("auditing.md", "erase_content")
NEW_TENANT = manual.code("director-ai.md", "create_tenant")
DIRECTOR_AI_BRIDGE = manual.code("director-ai.md", "bridge director-ai")
MEMPILL_BRIDGE = manual.code("mempill.md", "bridge mempill")
RECEIVER = manual.code("webhooks.md", "standardwebhooks")
EVENT = manual.code("webhooks.md", '"timestamp"')
NOTIFY = manual.code("webhooks.md", "REVIEWQUEUE_NOTIFY")


class Machine:
    """A shell in a site's folder, with both programs installed and a token for acme."""

    def __init__(self, site):
        self.site, self.root = site, site.folder
        self.acme = site.tenant("acme")
        (installed := self.root / "reviewqueue").write_text(
            f'#!/bin/sh\nexec {shlex.join(MANAGE)} "$@"'
        )
        installed.chmod(0o700)
        folders = [self.root, Path(sys.executable).parent, *os.get_exec_path()]
        self.env = site.env | {
            "PATH": os.pathsep.join(map(str, folders)),
            "REVIEWQUEUE_URL": site.url,
            "REVIEWQUEUE_TOKEN": self.acme.token(),
        }

    def run(self, script, typed=""):
        """Returns what it printed."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self._shell(script, **pipes) as shell:
            printed, errors = shell.communicate(typed, timeout=120)
        assert shell.returncode == 0, errors
        return printed

    @contextmanager
    def running(self, command):
        with self._shell(f"exec {command}") as process:
            try:
                yield
            finally:
                process.terminate()

    def _shell(self, script, **streams):
        command = ["sh", "-ec", script.replace("http://127.0.0.1:8000", self.site.url)]
        return subprocess.Popen(command, cwd=self.root, env=self.env, text=True, **streams)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    settings = {
        "REVIEWQUEUE_LOG_LEVEL": "info",
        "REVIEWQUEUE_METRICS_TOKEN": "scraper",
        "REVIEWQUEUE_WEBHOOK_NETWORKS": "127.0.0.1",
    }
    with Site(tmp_path_factory.mktemp("machine"), **settings) as site:
        yield Machine(site.start())


def test_a_new_token_hands_in_a_case_with_curl_and_the_terminal_approves_it(machine):
    program("curl")

    machine.run(CONNECTING + CURL + TERMINAL, typed="y\n")

    decisions = machine.acme.api().get("/cases/refund-1042/decisions").json()["items"]
    assert [(each["reviewer_id"], each["action"]) for each in decisions] == [("ana", "approve")]


def test_an_auditor_is_invited_and_an_export_verifies_offline(machine):
    printed = machine.run(AUDIT)

    assert f"{machine.site.url}/reset/" in printed
    closing_line = (machine.root / "acme.jsonl").read_text().splitlines()[-1]
    assert (
        json.loads(closing_line)["closing"]["hash"]
        in (machine.root / "checkpoint.jsonl").read_text()
    )


def test_a_subject_is_erased(machine):
    row, api = payloads.row(agent_id="support-bot", subject="patient-4711"), machine.acme.api()
    api.post("/adjudications", json=row)

    machine.run(ERASURE, typed="yes\n")

    assert api.get(f"/adjudications/{row['handle_id']}").json()["erased"]


def test_a_programs_own_tenant_id_reaches_its_new_tenant(machine):
    token = machine.run(NEW_TENANT).splitlines()[-1]

    sent = machine.site.api(token).post("/cases", json=payloads.case(tenant_id="Zenith GmbH"))

    assert sent.status_code == 201


def test_the_director_ai_bridge_brings_an_approval_to_the_file(machine):
    with closing(director_ai.HumanReviewQueue(machine.root / "review.db")) as queue:
        case = queue.enqueue_case(**payloads.case())
        with saying_yes(machine.acme), machine.running(DIRECTOR_AI_BRIDGE):
            eventually(lambda: queue.get_case(case.case_id).status != "pending")

        assert queue.release(case.case_id, reviewer_id="app", release_id="1") == payloads.TEXT


def test_the_mempill_bridge_brings_a_verdict_to_the_engine(machine):
    (folder := machine.root / "memory").mkdir()
    engine = mempill.open_oracle_for_agent(str(folder), "assistant", HumanOracle())
    for name in ("Alice", "Bob"):
        mempill.remember(engine, "assistant", "acme", "ceo", name)

    with saying_yes(machine.acme), machine.running(MEMPILL_BRIDGE):
        eventually(lambda: not engine.list_pending_adjudications())

    assert mempill.recall(engine, "assistant", "acme", "ceo").value == "Bob"


def test_a_webhook_is_like_the_sample_and_its_receiver_gets_the_text(machine):
    with Receiver() as receiver, HumanReviewQueue(machine.site.url, machine.acme.token()) as queue:
        secret = machine.site.run(inside.add_webhook, receiver.url)
        queue.enqueue_case(**payloads.case())
        with saying_yes(machine.acme):
            request = eventually(lambda: receiver.posts)[0]
        machine.site.run(inside.remove_webhook)
        exec(RECEIVER, names := {"secret": secret, "request": request, "queue": queue})

    sample = json.loads(EVENT)
    assert (list(sample), list(sample["data"])) == (list(request.json), list(request.json["data"]))
    assert names["text"] == payloads.TEXT


def test_the_server_accepts_the_notification_channels(machine):
    assert "no issues" in machine.run(f"set -a\n{NOTIFY}reviewqueue check")


def test_a_log_record_is_like_the_sample(machine):
    httpx.get(f"{machine.site.url}/t/acme/review/")

    def logged():
        return [each for each in machine.site.records() if each.get("route") == sample["route"]]

    sample = json.loads(LOG_RECORD)
    assert list(eventually(logged)[0]) == list(sample)


def test_the_manual_lists_every_metric(machine):
    scraped = httpx.get(f"{machine.site.url}/metrics", headers={"Authorization": "Bearer scraper"})
    table = manual.text("deploy.md").partition("| `reviewqueue_…`")[2].partition("\n\n")[0]

    served = re.findall(r"^# TYPE reviewqueue_(\w+)", scraped.text, re.MULTILINE)
    assert sorted(served) == sorted(re.findall(r"^\| `(\w+)`", table, re.MULTILINE))
