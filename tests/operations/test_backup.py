import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from stat import S_IMODE

import pytest

from reviewqueue.management import backups
from tests.operations import inside
from tests.operations.programs import program
from tests.support import payloads
from tests.support.site import MANAGE, POSTGRES_URL, Site, eventually


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    if POSTGRES_URL:
        program("pg_dump")
    with Site(tmp_path_factory.mktemp("served")) as site:
        token = site.run(inside.fill)
        yield site.start(), token


@pytest.fixture(scope="module")
def saved(served, tmp_path_factory):
    served[0].command("backup", file := tmp_path_factory.mktemp("saved") / "b").check_returncode()
    return file


@pytest.fixture
def empty(tmp_path, request):
    url = request.getfixturevalue("postgres").new_database() if POSTGRES_URL else ""
    return Site(tmp_path, DATABASE_URL=url)


def test_a_backup_made_during_writes_is_restored_whole(served, empty, tmp_path):
    site, token = served
    api, file = site.api(token), tmp_path / "monday"
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(site.command, "backup", file)
        while not backup.done():
            assert api.post("/cases", json=payloads.case()).status_code == 201

    assert (backup.result().returncode, backup.result().stderr) == (0, "")
    modes = {each.name: S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()}
    assert modes == {"monday": 0o600, "monday.key": 0o600}

    assert empty.command("restore", file).returncode == 0
    assert {S_IMODE(each.stat().st_mode) for each in empty.data_dir.iterdir()} == {0o600}
    assert empty.command("verify_audit").returncode == 0
    with empty as restored:
        release = {"reviewer_id": "a", "release_id": "r"}
        released = restored.start().api(token).post("/cases/approved/release", json=release)

        assert released.json()["text"] == payloads.TEXT
        assert restored.run(inside.totp_secret) == inside.TOTP_SECRET
        assert restored.run(inside.search, "penicillin") == ["open"]
        assert restored.records() == []


def test_a_backup_never_replaces_a_file(served, tmp_path):
    (file := tmp_path / "monday").write_text("precious")

    refused = served[0].command("backup", file)

    assert (refused.returncode, file.read_text()) == (1, "precious")
    assert "never replaces" in refused.stderr


def test_a_backup_with_another_key_than_the_servers_is_refused(served, tmp_path, monkeypatch):
    monkeypatch.setitem(served[0].env, "REVIEWQUEUE_SECRET_KEY", "another")

    refused = served[0].command("backup", tmp_path / "monday")

    assert (refused.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "not the server's" in refused.stderr


@pytest.mark.skipif(not POSTGRES_URL, reason="needs DATABASE_URL on PostgreSQL")
def test_a_backup_that_fails_leaves_no_file(served, tmp_path, monkeypatch):
    monkeypatch.setitem(served[0].env, "PATH", str(tmp_path))

    failed = served[0].command("backup", tmp_path / "monday")

    assert (failed.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "pg_dump" in failed.stderr


def test_a_restore_never_replaces_a_database(served, saved):
    site, token = served
    site.api(token).post("/cases", json=payloads.case(case_id="since"))

    refused = site.command("restore", saved)

    assert (refused.returncode, "never replaces" in refused.stderr) == (1, True)
    assert site.api(token).get("/cases/since").status_code == 200


@pytest.mark.skipif(bool(POSTGRES_URL), reason="needs SQLite")
def test_a_restore_is_not_put_beside_an_old_log(saved, empty):
    empty.data_dir.mkdir()
    (log := empty.data_dir / "reviewqueue.sqlite3-wal").touch()

    refused = empty.command("restore", saved)

    assert (refused.returncode, list(empty.data_dir.iterdir())) == (1, [log])


@pytest.mark.parametrize("end", [0, -20_000, -1])
def test_a_backup_that_was_cut_short_restores_nothing(saved, empty, tmp_path, end):
    (file := tmp_path / "short").write_bytes(saved.read_bytes()[:end])
    shutil.copy(f"{saved}.key", f"{file}.key")

    refused = empty.command("restore", file)

    assert (refused.returncode, list(empty.data_dir.iterdir())) == (1, [])
    assert refused.stderr.startswith("CommandError: ")
    assert empty.command("restore", saved).returncode == 0


def test_a_restore_needs_the_backups_own_key_unless_told_that_it_is_lost(saved, empty, tmp_path):
    keyless = shutil.copy(saved, tmp_path / "keyless")

    assert "no secret key" in empty.command("restore", keyless).stderr
    empty.env["REVIEWQUEUE_SECRET_KEY"] = "another"
    assert "another secret key" in empty.command("restore", saved).stderr
    assert empty.command("restore", keyless, "--without-key").returncode == 0
    assert empty.command("verify_audit").returncode == 0


def test_a_key_that_was_cut_short_is_not_installed(saved, empty, tmp_path):
    file = shutil.copy(saved, tmp_path / "monday")
    backups.key_beside(file).write_text(backups.key_beside(saved).read_text()[:30])

    failed = empty.command("restore", file)

    assert (failed.returncode, "is not its key" in failed.stderr) == (1, True)
    assert not (empty.data_dir / "secret_key").exists()


def test_a_key_may_be_saved_by_an_editor_on_windows(saved, empty, tmp_path):
    file, key = shutil.copy(saved, tmp_path / "monday"), backups.key_beside(saved).read_text()
    backups.key_beside(file).write_text(key, encoding="utf-8-sig", newline="\r\n")

    assert empty.command("restore", file).returncode == 0
    assert (empty.data_dir / "secret_key").read_text() == key.strip()


@pytest.mark.skipif(bool(POSTGRES_URL), reason="needs SQLite")
def test_a_database_is_not_restored_without_the_changes_in_its_log(served, empty):
    refused = empty.command("restore", served[0].data_dir / "reviewqueue.sqlite3", "--without-key")

    assert (refused.returncode, "-wal" in refused.stderr) == (1, True)
    assert not empty.data_dir.exists()


def test_a_file_that_appears_while_a_draft_is_written_is_not_replaced(tmp_path):
    file = tmp_path / "monday"

    with pytest.raises(FileExistsError), backups.finished_at(file):
        file.write_text("precious")

    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "precious")


@pytest.mark.skipif(not POSTGRES_URL, reason="needs DATABASE_URL on PostgreSQL")
def test_a_backup_that_is_stopped_leaves_no_draft(served, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (endless := tmp_path / "pg_dump").write_text('#!/bin/sh\ntouch "$0.began"\nexec sleep 60\n')
    endless.chmod(0o700)
    env = served[0].env | {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}

    with subprocess.Popen([*MANAGE, "backup", folder / "monday"], env=env) as backup:
        eventually((tmp_path / "pg_dump.began").exists)
        backup.terminate()

    assert (bool(backup.returncode), list(folder.iterdir())) == (True, [])
