"""deploy.md from top to bottom on a new machine. Each test begins where the one before left it."""

import json
import re
import shlex
from urllib.parse import urlencode

import pytest

from tests.docs import manual
from tests.docs.debian import CHECKOUT, Debian, may_start_containers
from tests.support import payloads
from tests.support.site import eventually

pytestmark = pytest.mark.machine


def step(words):
    return manual.code("deploy.md", words)


INSTALL, SETTINGS, WRAPPER = step("useradd"), step("REVIEWQUEUE_URL='"), step("#!/bin/sh")
UNIT, PROXY, SCRAPE = step("[Service]"), step("proxy_pass"), step("scrape_configs")
BACKUP, UPGRADE = step("backup /var/backups/reviewqueue/monday"), step("--upgrade")
SET_ASIDE, RENAME_DATABASE, RESTORE = step("date +%F-%T"), step("RENAME"), step("queue restore")
FIRST_CHECKPOINTS, CRON = step("verify_audit >/var"), step("15 2 * * *")
NEW_DATABASE, MOVE = step("createuser"), step("move_to_postgres")
QUICK_START = manual.code("README.md", "pip install")

URL = "https://review.example.com"
CURL = "curl --silent --show-error --fail-with-body"
A_CERTIFICATE = """
mkdir /etc/ssl/reviewqueue && cd /etc/ssl/reviewqueue
openssl req -x509 -nodes -newkey rsa:2048 -keyout key.pem -out cert.pem \\
    -subj /CN=review.example.com -addext subjectAltName=DNS:review.example.com
cp cert.pem /usr/local/share/ca-certificates/review.crt && update-ca-certificates
echo 127.0.0.1 review.example.com >>/etc/hosts
"""
A_NEW_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("reviewqueue", {!r})]
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    if not may_start_containers():
        pytest.skip("needs root, outside a container")
    machine = Debian(tmp_path_factory.mktemp("debian") / "root")
    try:
        machine.install()
        machine.boot()
        yield machine
    finally:
        machine.remove()


def healthy(machine, url=URL):
    return eventually(lambda: machine.attempt(f"{CURL} {url}/healthz").returncode == 0, 90)


def api(machine, path, body=None):
    data = f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(body))}" if body else ""
    token = '-H "Authorization: Bearer $(cat token)"'
    return json.loads(machine.run(f"{CURL} {token} {data} {URL}/api/v1{path}"))


def approve(machine, name):
    api(machine, "/cases", payloads.case(case_id=name))
    api(machine, f"/cases/{name}/decisions", {"reviewer_id": "ana", "action": "approve"})


def cases(machine):
    return {case["case_id"]: case["status"] for case in api(machine, "/cases")["items"]}


def test_the_readme_installs_and_serves_for_an_ordinary_user(machine):
    script = f"python3 -m venv venv\n. venv/bin/activate\ncd {CHECKOUT}\n{QUICK_START}"
    machine.run("useradd --create-home ana")

    machine.run(f"systemd-run -u try --uid=ana -p WorkingDirectory=~ sh -ec {shlex.quote(script)}")

    link = eventually(
        lambda: re.search(r"http\S+/set-up/\S+", machine.run("journalctl -u try")), 240
    )
    assert 'name="password' in machine.run(f"{CURL} --retry 9 --retry-connrefused {link[0]}")
    machine.run("systemctl stop try")


def test_the_service_starts_and_its_link_opens_through_the_proxy(machine):
    machine.run(INSTALL + A_CERTIFICATE)
    machine.write("/etc/reviewqueue.env", SETTINGS)
    machine.write("/usr/local/bin/reviewqueue", WRAPPER)
    machine.write("/etc/systemd/system/reviewqueue.service", UNIT)
    machine.write("/etc/nginx/conf.d/reviewqueue.conf", PROXY)

    machine.run("chmod +x /usr/local/bin/reviewqueue && systemctl enable --now reviewqueue")
    machine.run("systemctl reload nginx")

    assert healthy(machine)
    (link,) = re.findall(rf"{URL}/set-up/\S+", machine.run("journalctl -u reviewqueue"))
    assert 'name="password' in machine.run(f"{CURL} {link}")
    assert "no issues" in machine.run("reviewqueue check --deploy")


def test_a_decision_outlives_a_crash_and_a_reboot(machine):
    machine.run("reviewqueue create_tenant acme")
    machine.run("reviewqueue create_token acme --scope submit --scope decide >token")
    approve(machine, "first")

    machine.run("systemctl kill --signal=KILL reviewqueue")
    assert healthy(machine)
    machine.shut_down()
    machine.boot()

    assert healthy(machine)
    assert cases(machine) == {"first": "approved"}
    assert machine.run("find /var/lib/reviewqueue -perm /077") == ""


def test_the_service_stops_cleanly(machine):
    machine.run("systemctl stop reviewqueue")

    assert machine.run("systemctl show --value -p Result reviewqueue") == "success"
    machine.run("systemctl start reviewqueue")
    assert healthy(machine)


def test_prometheus_scrapes_it(machine):
    machine.write("/etc/prometheus/prometheus.yml", f"global: {{scrape_interval: 1s}}\n{SCRAPE}")
    machine.write("/etc/prometheus/reviewqueue-token", "scraper\n")
    machine.run("echo \"REVIEWQUEUE_METRICS_TOKEN='scraper'\" >>/etc/reviewqueue.env")

    machine.run("systemctl restart reviewqueue prometheus")

    def samples():
        query = urlencode({"query": "reviewqueue_ledger_entries_total > 0"})
        answer = machine.attempt(f"{CURL} 'http://127.0.0.1:9090/api/v1/query?{query}'")
        return answer.returncode == 0 and json.loads(answer.stdout)["data"]["result"]

    assert [each["metric"]["tenant"] for each in eventually(samples, 90)] == ["acme"]


def test_a_backup_is_restored_on_sqlite_as_often_as_it_takes(machine):
    machine.run(BACKUP)

    for _ in range(3):
        approve(machine, "since")
        machine.run(SET_ASIDE + RESTORE)

        assert healthy(machine)
        assert cases(machine) == {"first": "approved"}


def test_cron_adds_a_backup_and_checkpoints_and_deletes_an_old_backup(machine):
    machine.run(FIRST_CHECKPOINTS + "touch -d '16 days ago' /var/backups/reviewqueue/monday*")
    checkpoints = machine.path("/var/backups/reviewqueue.checkpoints")
    first, today = checkpoints.read_text(), re.compile(r"\d{4}-\d\d-\d\d")

    def backups():
        return today.sub("today", machine.run("ls /var/backups/reviewqueue")).split()

    machine.write("/etc/cron.d/reviewqueue", re.sub(r"(?m)^\d+ 2 ", "* * ", CRON))

    assert eventually(lambda: backups() == ["today", "today.key"], 180)
    assert eventually(lambda: checkpoints.read_text().count("\n") > first.count("\n") > 0)
    machine.run("rm /etc/cron.d/reviewqueue")


def test_an_upgrade_migrates_and_the_older_version_then_refuses_the_database(machine):
    migrations = machine.path(f"{CHECKOUT}/reviewqueue/migrations")
    newest = max(migrations.glob("0*.py")).stem
    (migrations / "9999_later.py").write_text(A_NEW_MIGRATION.format(newest))

    machine.run(UPGRADE)

    assert healthy(machine)
    assert cases(machine) == {"first": "approved"}
    assert "[X] 9999_later" in machine.run("reviewqueue showmigrations reviewqueue")

    (migrations / "9999_later.py").unlink()
    machine.run(UPGRADE.partition("\n")[2])
    assert eventually(lambda: "A newer reviewqueue" in machine.run("journalctl -u reviewqueue"), 90)
    machine.run(SET_ASIDE + RESTORE.replace("monday", "before-upgrade"))
    assert healthy(machine)


def test_the_data_moves_to_postgresql(machine):
    machine.run(NEW_DATABASE + MOVE)

    assert healthy(machine)
    approve(machine, "moved")
    assert cases(machine) == {"first": "approved", "moved": "approved"}
    count = "psql -tc 'SELECT count(*) FROM reviewqueue_item' reviewqueue"
    assert machine.run(f"runuser -u postgres -- {count}") == "2"


def test_a_backup_is_restored_on_postgresql(machine):
    machine.run(BACKUP)
    approve(machine, "since")

    machine.run(SET_ASIDE + RENAME_DATABASE + RESTORE)

    assert healthy(machine)
    assert cases(machine) == {"first": "approved", "moved": "approved"}
