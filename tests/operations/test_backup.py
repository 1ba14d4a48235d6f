import subprocess
from concurrent.futures import ThreadPoolExecutor
from stat import S_IMODE

import pytest

from tests.operations import inside
from tests.operations.programs import documented, program
from tests.support import payloads
from tests.support.site import POSTGRES_URL, Site


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    if POSTGRES_URL:
        program("pg_dump")
    with Site(tmp_path_factory.mktemp("served")) as site:
        token = site.run(inside.fill)
        yield site.start(), token


def test_a_backup_made_during_writes_restores_as_the_manual_says(served, tmp_path, request):
    site, token = served
    api, file = site.api(token), tmp_path / "monday"
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(site.command, "backup", file)
        while not backup.done():
            assert api.post("/cases", json=payloads.case()).status_code == 201

    assert (backup.result().returncode, backup.result().stderr) == (0, "")
    modes = {each.name: S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()}
    assert modes == {"monday": 0o600, "monday.key": 0o600}

    url = request.getfixturevalue("postgres").new_database() if POSTGRES_URL else ""
    restored = Site(tmp_path, DATABASE_URL=url)
    steps = documented('"$BACKUP.key"') + documented("pg_restore" if url else '600 "$BACKUP" ')
    subprocess.run(["sh", "-ec", steps], env=restored.env | {"BACKUP": str(file)}, check=True)
    assert restored.command("verify_audit").returncode == 0
    with restored:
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
