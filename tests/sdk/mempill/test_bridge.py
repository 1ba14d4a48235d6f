import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill import MempillBridge
from reviewqueue_client.mempill.engine import Engine
from tests.sdk.mempill.cast import (
    CONTESTED,
    Agent,
    Reviewer,
    environment,
    eventually,
    only_0_4,
)

EXAMPLE = Path(__file__).parents[3] / "examples" / "mempill_agent.py"


def patient(folder, name, *values):
    """A file whose agent has come and gone, long ago."""
    agent = Agent(folder, name)
    agent.learn("allergy", *values)
    agent.close()
    os.utime(agent.path, (0, 0))
    return agent.path


def test_a_thread_works_beside_its_agent(agent, reviewer, bridge):
    with bridge(agent.path):
        agent.learn("ceo", "Alice", "Bob")
        eventually(reviewer.lines)
        reviewer.pick("Bob")
        eventually(lambda: agent.belief("ceo") == "Bob")
    assert reviewer.delivery("Bob") == "applied"


def test_an_expired_line_is_left_contested(site, agent):
    tenant = site.tenant(ttl=1)
    reviewer = Reviewer(site.url, tenant.token("read"))
    agent.learn("ceo", "Alice", "Bob", "Carol")
    with reviewer.api, MempillBridge(agent.path, url=site.url, token=tenant.token("submit")):
        eventually(lambda: [row["delivery"] for row in reviewer.rows("expired")] == ["applied"] * 2)
    assert (agent.belief("ceo"), agent.pending()) == (CONTESTED, [])


def test_a_server_that_is_down_is_waited_out(proxy, token, agent, reviewer, caplog, monkeypatch):
    monkeypatch.setattr("reviewqueue_client.bridging.PATIENCE", 0)
    proxy.before = lambda request: (503, {})
    with MempillBridge(agent.path, url=proxy.url, token=token):
        agent.learn("ceo", "Alice", "Bob")
        eventually(lambda: "is not answering" in caplog.text)
        proxy.before = lambda request: None
        eventually(reviewer.lines)
        reviewer.pick("Bob")
        eventually(lambda: agent.belief("ceo") == "Bob")


def test_a_file_has_one_bridge_at_a_time(agent, bridge, sync):
    with bridge(agent.path), pytest.raises(BridgeError, match="another bridge"):
        sync()
    sync()


def test_a_folder_has_one_bridge_and_its_files_no_other(tmp_path, agent, bridge, sync):
    with bridge(tmp_path):
        for path in (tmp_path, agent.path):
            with pytest.raises(BridgeError, match="another bridge"):
                sync(path)


def test_a_folder_leaves_alone_a_file_that_has_its_own_bridge(
    tmp_path, agent, bridge, sync, caplog
):
    with bridge(agent.path), pytest.raises(BridgeError, match=r"1 file\(s\)"):
        sync(tmp_path)
    assert f"another bridge is already running on {agent.path}" in caplog.text


def test_a_missing_file_is_an_error_and_is_not_created(tmp_path, sync):
    with pytest.raises(BridgeError, match="does not exist"):
        sync()
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_disappears_stops_its_bridge(tmp_path, bridge, caplog):
    path = patient(tmp_path, "ann", "latex")
    running = bridge(path).start()
    path.unlink()
    eventually(lambda: "has stopped" in caplog.text)
    with pytest.raises(BridgeError, match="no longer exists"):
        running.stop()
    assert not path.exists()


@pytest.mark.parametrize("schema", ["", "CREATE TABLE orders (id)"])
def test_another_programs_database_is_refused_untouched(tmp_path, sync, schema):
    path = tmp_path / "agent_demo.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(schema)
    before = path.read_bytes()
    with pytest.raises(BridgeError, match="not a mempill database"):
        sync()
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@only_0_4
def test_a_name_that_mempill_cannot_open_is_refused(tmp_path, sync):
    path = patient(tmp_path, "ann", "latex").rename(tmp_path / "memory.db")
    with pytest.raises(BridgeError, match=r"agent_ID\.db"):
        sync(path)
    assert list(tmp_path.iterdir()) == [path]


def test_each_verdict_goes_to_its_own_file(tmp_path, reviewer, sync):
    patient(tmp_path, "ann", "latex", "sulfa")
    patient(tmp_path, "ben", "latex", "peanuts")
    sync(tmp_path)
    reviewer.pick("sulfa")
    reviewer.decide(reviewer.row("peanuts"), "incumbent")
    sync(tmp_path)
    beliefs = [Agent(tmp_path, name).belief("allergy") for name in ("ann", "ben")]
    assert beliefs == ["sulfa", "latex"]


def test_a_folder_finds_new_files_and_opens_only_changed_ones(
    tmp_path, reviewer, bridge, monkeypatch
):
    opened = []

    def watched(path):
        opened.append(path.name)
        return Engine(path)

    monkeypatch.setattr("reviewqueue_client.mempill.bridge.Engine", watched)
    patient(tmp_path, "ann", "latex")
    patient(tmp_path, "ben", "latex", "sulfa")
    patient(tmp_path, "cat", "latex")
    with bridge(tmp_path):
        eventually(lambda: len(opened) == 3 and reviewer.rows())
        opened.clear()
        Agent(tmp_path, "ann").learn("allergy", "iodine")
        Agent(tmp_path, "dan").learn("allergy", "latex", "peanuts")
        eventually(lambda: len(reviewer.rows()) == 3)
    assert set(opened) == {"agent_ann.db", "agent_dan.db"}
    assert [path.name for path in tmp_path.glob("agent_cat*")] == ["agent_cat.db"]


def test_a_broken_file_blocks_no_other(tmp_path, reviewer, sync, caplog):
    (tmp_path / "agent_ann.db").write_text("not a database " * 100)
    patient(tmp_path, "ben", "latex", "sulfa")
    with pytest.raises(BridgeError, match=r"1 file\(s\)"):
        sync(tmp_path)
    assert reviewer.row("sulfa")["status"] == "pending"
    assert "agent_ann.db: file is not a database" in caplog.text


def test_a_locked_file_keeps_its_verdict_waiting_and_blocks_no_other(
    tmp_path, agent, reviewer, sync, caplog
):
    agent.learn("ceo", "Alice", "Bob")
    patient(tmp_path, "zoe", "latex", "sulfa")
    sync(tmp_path)
    reviewer.pick("Bob")
    reviewer.pick("sulfa")
    with agent.locked(), pytest.raises(BridgeError, match=r"1 file\(s\)"):
        sync(tmp_path)
    # Had mempill been given the file, its own message would be here, 50 s later.
    assert f"{agent.path}: database is locked" in caplog.text
    assert (reviewer.delivery("Bob"), reviewer.delivery("sulfa")) == ("waiting", "applied")
    sync(tmp_path)
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == ("Bob", "applied")


def test_a_verdict_for_a_deleted_file_fails_and_creates_nothing(tmp_path, reviewer, sync):
    path = patient(tmp_path, "ann", "latex", "sulfa")
    sync(tmp_path)
    reviewer.pick("sulfa")
    path.unlink()
    sync(tmp_path)
    assert (reviewer.delivery("sulfa"), path.exists()) == ("missing", False)


def test_a_moved_folder_still_gets_its_verdicts(tmp_path, reviewer, sync):
    folder = tmp_path / "old"
    folder.mkdir()
    patient(folder, "ann", "latex", "sulfa")
    sync(folder)
    reviewer.pick("sulfa")
    sync(folder.rename(tmp_path / "new"))
    assert reviewer.delivery("sulfa") == "applied"


def test_the_example_believes_the_reviewer(site, token, reviewer):
    with subprocess.Popen(
        [sys.executable, EXAMPLE], env=environment(site.url, token), stdout=subprocess.PIPE
    ) as example:
        try:
            eventually(reviewer.lines)
            reviewer.pick("Bob")
            assert example.communicate(timeout=30)[0].endswith(b"The CEO is Bob.\n")
        finally:
            example.kill()
    assert reviewer.delivery("Bob") == "applied"
