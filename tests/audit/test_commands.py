"""The commands and downloads, most of them beside a real server."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from io import StringIO
from itertools import count

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import SYSTEM
from reviewqueue.domain.audit import exporting
from reviewqueue.domain.locking import locked
from reviewqueue.models import EventType, Item, Tenant
from reviewqueue_client import verifying
from tests.audit import story as stories
from tests.support import build, payloads
from tests.support.site import MANAGE, eventually
from tests.support.team import run


def submit(api, case_id, **fields):
    api.post("/cases", json=payloads.case(case_id=case_id, **fields)).raise_for_status()


def is_erased(api, case_id):
    return api.get(f"/cases/{case_id}").json()["erased"]


def change_items(slug, public_id, **changes):
    Item.objects.filter(tenant__slug=slug, public_id=public_id).update(**changes)


def problem_of(slug):
    return stories.problem(Tenant.objects.get(slug=slug))


def add_events(slug, number):
    with locked(Tenant.objects.get(slug=slug).pk) as tenant:
        ledger.append(tenant, [ledger.draft(tenant, EventType.READ, SYSTEM) for _ in range(number)])


def test_verify_audit_prints_a_checkpoint_and_later_names_the_bad_row(tenant, tmp_path):
    build.case(tenant, case_id="c1")
    (kept := tmp_path / "kept").write_text(run("verify_audit", "acme")[0])
    assert json.loads(kept.read_text())["tenant"] == "acme"
    change_items("acme", "c1", status="approved")
    out = StringIO()
    with pytest.raises(CommandError, match=r"\Aacme: Item 'c1'.*\Z"):
        call_command("verify_audit", "acme", "--checkpoint", kept, stdout=out)
    assert out.getvalue() == ""


def test_verify_audit_can_leave_cron_nothing_to_mail(tenant):
    out, err = run("verify_audit", "--verbosity", "0")

    assert (json.loads(out)["tenant"], err) == ("acme", "")


def test_verify_audit_misses_a_tenant_that_the_checkpoint_names(db, tmp_path):
    gone = {"tenant": "gone", "sequence": 1, "hash": "0" * 64}
    (kept := tmp_path / "kept").write_text(json.dumps(gone))
    with pytest.raises(CommandError, match="'gone' no longer exists"):
        run("verify_audit", "--checkpoint", kept)


def test_verifying_a_busy_tenant_raises_no_alarm(site):
    tenant = site.tenant()
    api, stop, numbers = tenant.api("submit", "decide"), threading.Event(), count()

    def work():
        while not stop.is_set():
            submit(api, case_id := f"c{(number := next(numbers))}")
            row = payloads.row(challenger=number, subject=f"s{number // 3}")
            api.post("/adjudications", json=row).raise_for_status()
            decision = {"reviewer_id": "ana", "action": "reject", "reason": "typed"}
            api.post(f"/cases/{case_id}/decisions", json=decision).raise_for_status()

    with ThreadPoolExecutor(2) as pool:
        workers = [pool.submit(work) for _ in range(2)]
        try:
            problems = {site.run(problem_of, tenant.slug) for _ in range(15)}
        finally:
            stop.set()
    assert (problems, [each.result() for each in workers]) == ({""}, [None, None])
    assert next(numbers) > 2


def test_the_command_and_the_download_both_stream_a_whole_export(site, tmp_path):
    tenant = site.tenant()
    site.run(add_events, tenant.slug, entries := exporting.BATCH + 1)
    cookies, file = {"sessionid": tenant.session(tenant.slug, "manager")}, tmp_path / "export"
    file.write_text(site.command("export_audit", tenant.slug).stdout)
    assert verifying.verify(file)[1].sequence == entries
    response = httpx.get(f"{tenant.url}audit/export/", cookies=cookies, timeout=60)
    file.write_bytes(response.content)
    assert response.headers["Transfer-Encoding"] == "chunked"
    assert verifying.verify(file)[1].sequence == entries + 1  # with the first export's event


@pytest.mark.parametrize(
    "arguments",
    [
        ["export_audit", "--since", "01/02/2026"],
        ["export_audit", "--since", "2026-02-02", "--until", "2026-02-01"],
        ["erase_content", "--no-input"],
        ["erase_content", "--no-input", "--older-than", "0", "--subject", ""],
    ],
)
def test_bad_input_is_refused(tenant, arguments):
    with pytest.raises(CommandError, match=r"--since|until|what to erase|--subject"):
        run(*arguments, "acme")


def test_a_missing_file_is_one_line_and_no_traceback(idle_site):
    result = idle_site.command("verify_audit", "--checkpoint", "missing.json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_erase_content_shows_what_matches_and_waits_for_a_yes(site):
    tenant = site.tenant()
    submit(api := tenant.api(), "c1", request_id="r1")
    erase = partial(site.run, run, "erase_content", tenant.slug, "--request-id", "r1")
    assert "'c1'" in erase("--dry-run", "--no-input")[0]
    with pytest.raises(CommandError, match="Nothing was erased"):
        erase()
    assert not is_erased(api, "c1")
    assert "'c1'" in erase(stdin="yes\n")[0]
    assert is_erased(api, "c1")


def test_the_worker_applies_retention(site):
    tenant = site.tenant(retention=timedelta(30))
    for case_id in ("old", "new"):
        submit(api := tenant.api(), case_id)
    site.run(change_items, tenant.slug, "old", created_at=timezone.now() - timedelta(31))
    # A new worker looks at once, where the server's might not for half a minute.
    with subprocess.Popen([*MANAGE, "worker"], env=site.env) as worker:
        try:
            eventually(lambda: is_erased(api, "old"))
        finally:
            worker.terminate()
    assert not is_erased(api, "new")
