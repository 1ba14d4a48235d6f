"""Every released version's database opens in this one, whole, and goes on working."""

import json
import lzma
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest
from django.db import IntegrityError

from reviewqueue.domain.settling import NO_WINNER
from tests.operations import inside
from tests.stored import visiting
from tests.support import payloads
from tests.support.site import POSTGRES_URL, Site
from tests.webhooks.receiver import Receiver

VENDOR = "postgresql" if POSTGRES_URL else "sqlite"
VERSIONS = sorted(folder for folder in Path(__file__).parent.glob("[0-9]*") if folder.is_dir())
TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "postgresql": "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
}
# Not ours: the databases' bookkeeping, FTS5's own tables, and what `migrate` adds to.
NOT_DATA = ("sqlite_", "reviewqueue_searchentry_", "django_migrations", "django_content", "auth_")


@contextmanager
def restored(stored, folder):
    """Yields a copy's DATABASE_URL."""
    if VENDOR == "sqlite":
        (folder / "copy").write_bytes(stored)
        yield f"sqlite:///{folder / 'copy'}"
        return
    name = f"reviewqueue_{uuid4().hex}"
    url = urlsplit(POSTGRES_URL)._replace(path=f"/{name}").geturl()
    with psycopg.connect(POSTGRES_URL, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            with psycopg.connect(url) as copy:
                copy.execute(stored)
            yield url
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def tables(url):
    """Each table's rows, as the database has them."""
    file = url.removeprefix("sqlite:///")
    with closing(sqlite3.connect(file) if VENDOR == "sqlite" else psycopg.connect(url)) as database:
        found = {}
        for (name,) in database.execute(TABLES[VENDOR]).fetchall():
            if not name.startswith(NOT_DATA):
                cursor = database.execute(f"SELECT * FROM {name} ORDER BY 1")
                columns = [column[0] for column in cursor.description]
                found[name] = [dict(zip(columns, row, strict=True)) for row in cursor]
        return found


def values(tree, path=()):
    """Each value by its place, as text that tells 70 from 70.0."""
    if not (tree and isinstance(tree, dict | list)):
        return {path: repr(tree)}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: value for key, each in branches for at, value in values(each, (*path, key)).items()}


def lost(then, now):
    """A later version may add columns and fields, but must keep these."""
    found = values(now)
    return {
        at: (value, found.get(at)) for at, value in values(then).items() if found.get(at) != value
    }


@pytest.fixture(scope="module", params=VERSIONS, ids=lambda folder: folder.name)
def old(request, tmp_path_factory):
    """A migrated copy. What the tests compare is read here, before any of them changes it."""
    folder = tmp_path_factory.mktemp("stored")
    stored, facts = (
        lzma.decompress((request.param / f"{VENDOR}{suffix}").read_bytes())
        for suffix in (".xz", ".json.xz")
    )
    facts = json.loads(facts)
    with restored(stored, folder) as url:
        before = {name: rows for name, rows in tables(url).items() if rows}
        with Site(folder, DATABASE_URL=url, **facts["settings"]) as site:
            site.facts, site.before, site.after = facts, before, tables(url)
            site.call = lambda *request: site.run(visiting.api, facts["token"], *request)
            site.answers = {path: site.call(path) for path in facts["answers"]}
            site.run(visiting.work)
            yield site


def verify(old):
    file = old.folder / "checkpoints"
    file.write_text("\n".join(map(json.dumps, old.facts["checkpoints"])))
    return old.run(visiting.verify, file)


def test_a_version_is_stored():
    assert VERSIONS[0].name == "0.1.0"


def test_migrating_keeps_every_stored_value(old):
    assert len(old.before["reviewqueue_ledgerentry"]) > 50
    assert lost(old.before, old.after) == {}


def test_an_old_token_gets_the_answers_that_it_got_then(old):
    assert "9007199254740993" in values(old.answers).values()
    assert lost(old.facts["answers"], old.answers) == {}


def test_the_chains_verify_against_their_old_checkpoints(old):
    assert verify(old) == ["Acme GmbH", "globex"]


def test_the_ledger_still_refuses_changes(old):
    with pytest.raises(IntegrityError, match="append-only"):
        old.run(inside.sql, "DELETE FROM reviewqueue_ledgerentry")


def test_every_page_opens(old):
    statuses = old.run(visiting.statuses_of_pages)

    assert len(statuses) > 2 * len(old.before["reviewqueue_item"])
    assert {path: status for path, status in statuses.items() if status != 200} == {}


def test_a_line_with_no_winner_is_still_listed_as_contested(old):
    lines = [row for row in old.after["reviewqueue_item"] if row["kind"] == "adjudication"]

    contested = [row["id"] for row in lines if row["contested_at"]]
    assert contested == [row["id"] for row in lines if row["status"] in NO_WINNER] != []


def test_search_finds_what_was_indexed_and_not_what_was_erased(old):
    assert old.run(inside.search, "penicil* 霉素") == ["pending"]
    assert old.run(inside.search, "Bloggs") == []


def test_a_password_and_its_second_step_still_sign_in(old):
    steps = old.run(visiting.sign_in, "ana", old.facts["password"], old.facts["totp_key"])

    assert steps == (None, "ana")


def test_a_webhook_signs_with_its_old_secret(old):
    with Receiver() as receiver:
        old.run(visiting.try_the_webhook, receiver.url)

    events = [post.verified(old.facts["webhook_secret"]) for post in receiver.posts]
    assert "webhook.test" in [event["type"] for event in events]


def test_a_release_can_be_repeated_with_its_old_key(old):
    body = {"reviewer_id": "ana", "release_id": "release-1"}

    assert old.call("/cases/released/release", body, "key-1")["text"] == payloads.TEXT


def test_unfinished_work_can_be_finished(old):
    old.call("/cases/tool call/decisions", {"reviewer_id": "ana", "action": "approve"})
    old.run(visiting.approve_at_once, "ben", "half agreed")
    row = payloads.row(70, 71, handle_id="joins", subject="open")
    joined = old.call("/adjudications", row)
    pick = {"reviewer_id": "ana", "action": "challenger", "version": joined["version"]}
    old.call("/adjudications/joins/decisions", pick)

    released = {
        name: old.call(f"/cases/{name}/release", {"reviewer_id": "ana", "release_id": name})["text"]
        for name in ("approved", "undoable", "half agreed", "tool call")
    }
    assert released == {
        "approved": "Refunds are possible for 30 days.",
        "undoable": "Edited just before the stop.",
        "half agreed": payloads.TEXT,
        "tool call": '{"euros": 70.0}',
    }
    assert old.call("/adjudications/open-0")["verdict"] == "Deny"
    assert verify(old) == ["Acme GmbH", "globex"]
