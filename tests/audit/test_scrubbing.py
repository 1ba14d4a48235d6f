"""After erasure, on a real server's own files."""

import random
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from threading import Timer
from unittest.mock import patch

import httpx
import pytest
from django.db import connection, transaction
from django.utils import timezone

from reviewqueue.domain import searching
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import erasing, scrubbing
from reviewqueue.domain.audit.erasing import Criteria
from reviewqueue.domain.intake import CaseSubmission, submit_cases
from reviewqueue.models import Item, PendingScrub, Tenant
from tests.audit import story as stories
from tests.support import build, payloads
from tests.support.site import POSTGRES_URL, eventually
from tests.support.team import run

PLANTED = "qvanzoline"  # not the one that other tests leave on this server

on_sqlite = pytest.mark.skipif(bool(POSTGRES_URL), reason="PostgreSQL's files are its own")


def on_disk(site):
    """The data folder and the log."""
    return b"".join(file.read_bytes() for file in site.folder.rglob("*") if file.is_file())


def tell(slug, secret):
    stories.tell(Tenant.objects.get(slug=slug), secret)


def erase(tenant, criteria):
    erasing.erase(tenant, criteria, by=OPERATOR, newest=erasing.preview(tenant, criteria).newest)


def test_a_planted_string_is_nowhere_after_erasure(site):
    tenant, secret = site.tenant(), PLANTED.encode()
    cookies = {"sessionid": tenant.session(tenant.slug, "manager")}
    site.run(tell, tenant.slug, PLANTED)
    assert POSTGRES_URL or secret in on_disk(site)

    erased = site.command("erase_content", tenant.slug, "--older-than", "0", "--no-input")
    assert erased.returncode == 0, erased.stderr
    assert secret not in on_disk(site)
    assert site.run(stories.tables_holding, PLANTED) == set()
    with httpx.Client(base_url=f"{tenant.url}audit/", cookies=cookies) as client:
        client.get("")
        files = [client.get("export/", params={"format": each}) for each in ("jsonl", "csv")]
        token = {"X-CSRFToken": client.cookies["csrftoken"]}
        files.append(client.post("evaluation-set/", headers=token))
    assert [(each.status_code, secret in each.content) for each in files] == [(200, False)] * 3
    assert "intact" in site.run(run, "verify_audit", tenant.slug)[1]


def erase_some_of_many():
    """Rows that have grown and moved between pages, as a busy queue's do."""
    tenant, chance = build.tenant(build.unique("t")), random.Random(0)
    cases = [
        payloads.case(request_id=f"r{n % 3}", reason=f"mark{n % 3}x{'y' * chance.randrange(300)}")
        for n in range(1500)
    ]
    submit_cases(tenant, "default", [CaseSubmission.parse(each) for each in cases])
    with transaction.atomic():
        for pk in chance.sample(
            list(tenant.items.order_by("pk").values_list("pk", flat=True)), 500
        ):
            Item.objects.filter(pk=pk).update(source="z" * chance.randrange(200))
    while searching.catch_up():
        pass
    erase(tenant, Criteria(request_id="r0"))
    scrubbing.scrub_when_due()


@on_sqlite
def test_no_stale_copy_is_left_in_a_page_that_other_rows_still_use(idle_site):
    idle_site.run(erase_some_of_many)
    assert set(re.findall(rb"mark(\d)x", on_disk(idle_site))) == {b"1", b"2"}


def plant(slug, secret):
    stories.case(Tenant.objects.get(slug=slug), "c1", secret)


def erase_and_scrub(slug):
    erase(Tenant.objects.get(slug=slug), Criteria(id="c1"))
    with patch.object(scrubbing, "PATIENCE_MS", 50):
        scrubbing.scrub()
    return scrubbing.owed()


@on_sqlite
def test_a_scrub_that_a_reader_blocks_stays_owed_until_it_is_done(idle_site):
    site = idle_site
    slug, secret = site.tenant().slug, build.unique("secret")
    site.run(plant, slug, secret)
    with closing(sqlite3.connect(site.data_dir / "reviewqueue.sqlite3")) as reader:
        reader.execute("BEGIN").execute("SELECT 1 FROM reviewqueue_item").fetchall()
        assert site.run(erase_and_scrub, slug) is True
    assert site.run(erase_and_scrub, slug) is False
    assert secret.encode() not in on_disk(site)


def erase_once_indexed(slug):
    while searching.catch_up():
        pass
    erase(Tenant.objects.get(slug=slug), Criteria(id="c1"))


@on_sqlite
def test_a_backup_made_before_the_scrub_holds_nothing_that_was_erased(idle_site, tmp_path):
    slug = idle_site.tenant().slug
    idle_site.run(plant, slug, PLANTED)
    idle_site.run(erase_once_indexed, slug)
    idle_site.run(run, "backup", tmp_path / "copy")
    assert PLANTED.encode() not in (tmp_path / "copy").read_bytes()


def scrub_during_another_checkpoint(slug, file):
    """SQLite lets a checkpoint wait for readers, but never for another checkpoint."""
    erase(Tenant.objects.get(slug=slug), Criteria(id="c1"))
    PendingScrub.objects.update(rewritten=True)
    with (
        ThreadPoolExecutor() as pool,
        closing(sqlite3.connect(file, check_same_thread=False)) as reader,
    ):
        reader.execute("BEGIN").execute("SELECT 1 FROM reviewqueue_item").fetchall()
        pool.submit(eventually, lambda: checkpoint(file)[0] == 0)
        eventually(lambda: checkpoint(file, "PASSIVE") == (1, -1, -1))
        Timer(0.2, reader.rollback).start()
        scrubbing.scrub()
    return scrubbing.owed()


def checkpoint(file, mode="TRUNCATE"):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()


@on_sqlite
def test_a_scrub_waits_for_another_checkpoint(idle_site):
    slug, file = idle_site.tenant().slug, idle_site.data_dir / "reviewqueue.sqlite3"
    idle_site.run(plant, slug, "text")
    assert idle_site.run(scrub_during_another_checkpoint, slug, file) is False


def test_a_large_file_waits_before_it_is_rewritten(monkeypatch, db):
    if connection.vendor != "sqlite":
        pytest.skip("nothing is owed on PostgreSQL")
    scrubs = []
    monkeypatch.setattr(scrubbing, "scrub", lambda: scrubs.append(1))
    monkeypatch.setattr(scrubbing, "AT_ONCE_MEGABYTES", -100)
    scrubbing.owe()
    scrubbing.scrub_when_due()
    assert scrubs == []
    PendingScrub.objects.update(created_at=timezone.now() - timedelta(minutes=10))
    scrubbing.scrub_when_due()
    assert scrubs == [1]
