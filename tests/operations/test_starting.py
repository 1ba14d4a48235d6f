from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from reviewqueue import installation
from reviewqueue.__main__ import Utility
from reviewqueue.domain import health
from reviewqueue.management import exclusion, jobs
from tests.support.site import Site


@pytest.mark.parametrize(
    ("name", "value"),
    [("TRUSTED_PROXIES", "*"), ("RATE_LIMIT", "0"), ("LOG_LEVEL", "debug")],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, name, value):
    failed = Site(tmp_path, **{f"REVIEWQUEUE_{name}": value}).command("migrate")

    assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)
    assert f"REVIEWQUEUE_{name}" in failed.stderr


@pytest.mark.parametrize("command", ["migrate", "sweep_expired"])
def test_a_database_from_a_newer_version_is_refused(db, command):
    MigrationRecorder(connection).record_applied("reviewqueue", "9999_future")

    with pytest.raises(CommandError, match="A newer reviewqueue"):
        call_command(command)


def test_processes_that_migrate_one_sqlite_file_together_take_turns(tmp_path):
    site = Site(tmp_path, DATABASE_URL="")

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(site.command, ["migrate"] * 2))

    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    assert sorted("No migrations to apply" in run.stdout for run in runs) == [False, True]


@pytest.mark.parametrize(("key", "warnings"), [("first", 0), ("second", 1)])
def test_starting_with_another_secret_key_is_warned_of(
    db, settings, monkeypatch, caplog, key, warnings
):
    monkeypatch.setattr(jobs, "JOBS", ())
    settings.SECRET_KEY = "first"
    health.beat(health.VITAL_JOB)
    settings.SECRET_KEY = key

    with jobs.running():
        assert caplog.text.count("The secret key is not the one") == warnings


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs DATABASE_URL on PostgreSQL")
def test_work_for_one_node_is_refused_to_another_until_the_first_is_done(db):
    def is_free():
        with closing(connection), exclusion.if_free("work") as free:
            return free

    with ThreadPoolExecutor() as another:
        with exclusion.if_free("work"):
            assert not another.submit(is_free).result()
        assert another.submit(is_free).result()


def test_an_sqlite_too_old_for_our_statements_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))

    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.35 or later"):
        installation.sqlite(None)


def test_help_lists_the_products_commands_and_not_djangos():
    lines = Utility(["reviewqueue"]).main_help_text().splitlines()
    described = dict(line.split(maxsplit=1) for line in lines[2:])

    assert {"serve", "migrate", "verify_audit"} <= described.keys()
    assert not {"flush", "runserver", "createsuperuser"} & described.keys()
