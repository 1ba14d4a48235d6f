import shutil
from concurrent.futures import ThreadPoolExecutor
from stat import S_IMODE

import pytest

from tests.operations import inside
from tests.operations.programs import program
from tests.support import payloads
from tests.support.site import POSTGRES_URL, Site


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


@pytest.mark.parametrize("share", [0, 0.9])
def test_a_backup_that_was_cut_short_restores_nothing(saved, empty, tmp_path, share):
    whole = saved.read_bytes()
    (file := tmp_path / "short").write_bytes(whole[: int(share * len(whole))])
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
