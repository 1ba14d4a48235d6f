"""A file comes back from a backup that was made before its verdicts."""

import os

import pytest

from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill import MempillBridge, files
from reviewqueue_client.sidecar import Sidecar
from tests.sdk.mempill.cast import CONTESTED, Agent, eventually, only_0_4


@pytest.mark.parametrize("sidecar", ["restored", "kept", "lost"])
def test_verdicts_are_given_again(agent, reviewer, sync, sidecar):
    agent.learn("ceo", "Alice", "Bob", "Carol")
    agent.learn("cfo", "Dan", "Eve")
    sync()
    notes = Sidecar(agent.path).path
    restore, old_notes = agent.back_up(), notes.read_bytes()
    reviewer.pick("Bob")
    reviewer.decide(reviewer.row("Eve"), "abstain")
    sync()
    restore()
    if sidecar == "restored":
        notes.write_bytes(old_notes)
    elif sidecar == "lost":
        notes.unlink()
    assert len(agent.pending()) == 3
    sync()
    assert [row["delivery"] for row in reviewer.rows()] == ["waiting"] * 3
    sync()
    assert (agent.belief("ceo"), agent.belief("cfo"), agent.pending()) == ("Bob", CONTESTED, [])
    assert [row["delivery"] for row in reviewer.rows()] == ["applied"] * 3
    assert Sidecar(agent.path).read() == {}


@only_0_4
@pytest.mark.parametrize("applied", [True, False], ids=["applied", "still waiting"])
@pytest.mark.parametrize(("action", "belief"), [("challenger", "Carol"), ("incumbent", "Bob")])
def test_a_lines_verdicts_are_given_in_their_order(agent, reviewer, sync, applied, action, belief):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Carol")
    restore = agent.back_up()
    sync()
    reviewer.decide(reviewer.row("Carol"), action)
    if applied:
        sync()
    restore()
    sync()
    sync()
    assert agent.belief("ceo") == belief
    assert [row["delivery"] for row in reviewer.rows()] == ["applied"] * 2


def test_a_running_bridge_notices_too(agent, reviewer, bridge):
    agent.learn("ceo", "Alice", "Bob")
    restore = agent.back_up()
    with bridge(agent.path):
        eventually(reviewer.lines)
        reviewer.pick("Bob")
        eventually(lambda: reviewer.delivery("Bob") == "applied")
        restore()
        eventually(lambda: agent.belief("ceo") == "Bob")


def test_a_row_once_seen_as_answered_is_offered_when_it_is_open_again(agent, reviewer, bridge):
    agent.learn("ceo", "Alice", "Bob")
    agent.learn("cfo", "Carol", "Dan")
    restore = agent.back_up()
    agent.answer_and_crash(agent.handle("Bob"), "Affirm")
    with bridge(agent.path):
        assert list(eventually(reviewer.lines)) == ["cfo"]
        restore()
        eventually(lambda: "ceo" in reviewer.lines())


def test_a_verdict_whose_winner_the_backup_lacks_fails(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    restore = agent.back_up()
    agent.learn("ceo", "Carol")
    sync()
    reviewer.pick("Carol")
    sync()
    restore()
    sync()
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Carol")) == (CONTESTED, "missing")


def test_a_row_that_was_settled_elsewhere_is_named_and_repeats_no_verdict(
    agent, reviewer, sync, caplog
):
    agent.learn("ceo", "Alice", "Bob")
    handle, restore = agent.handle("Bob"), agent.back_up()
    agent.learn("ceo", "Carol")
    sync()
    agent.answer(handle, "Deny")
    sync()
    reviewer.pick("Carol")
    sync()
    restore()
    with pytest.raises(BridgeError, match=r"1 conflict\(s\)"):
        sync()
    assert handle in caplog.text
    assert reviewer.delivery("Carol") == "missing"


@pytest.fixture
def settle(agent, reviewer, sync):
    """Take a new conflict all the way into the engine."""

    def settle(winner, agent=agent, path=agent.path):
        agent.learn(f"about {winner}", "old", winner)
        sync(path)
        reviewer.pick(winner)
        sync(path)

    return settle


def deliveries(reviewer):
    return [row["delivery_cause"] or row["delivery"] for row in reviewer.rows()]


@pytest.mark.parametrize("sidecar", ["restored", "kept"])
def test_a_verdict_on_a_conflict_newer_than_the_backup_fails_as_missing(
    agent, reviewer, sync, settle, sidecar, caplog
):
    settle("Ann")
    notes = Sidecar(agent.path).path
    restore, old_notes = agent.back_up(), notes.read_bytes()
    settle("Bob")
    settle("Cy")
    restore()
    if sidecar == "restored":
        notes.write_bytes(old_notes)
    settle("Dan")
    assert deliveries(reviewer) == ["applied", "missing", "missing", "applied"]
    assert caplog.text.count("has lost 2 decision(s)") == 1


def test_a_verdict_that_can_be_given_again_hides_none_that_is_lost(agent, reviewer, sync, settle):
    agent.learn("ceo", "Alice", "Ann")
    restore = agent.back_up()
    settle("Bob")
    reviewer.pick("Ann")
    sync()
    restore()
    sync()
    sync()
    assert deliveries(reviewer) == ["applied", "missing"]


def test_a_running_bridge_notices_what_is_lost(agent, reviewer, bridge):
    restore = agent.back_up()
    with bridge(agent.path):
        agent.learn("ceo", "Alice", "Bob")
        eventually(reviewer.lines)
        reviewer.pick("Bob")
        eventually(lambda: reviewer.delivery("Bob") == "applied")
        restore()
        eventually(lambda: reviewer.delivery("Bob") == "missing")


def test_a_folder_asks_once_and_fails_only_the_restored_files_verdicts(
    tmp_path, proxy, token, agent, reviewer, settle
):
    restore = agent.back_up()
    settle("Ann", path=tmp_path)
    settle("Bob", Agent(tmp_path, "other"), tmp_path)

    def asked():
        proxy.seen.clear()
        once = MempillBridge(tmp_path, url=proxy.url, token=token)
        with once.connection:
            once.run_once()
        return sum(request.path.endswith("/applied") for request in proxy.seen)

    assert (asked(), deliveries(reviewer)) == (1, ["applied", "applied"])
    restore()
    Sidecar(agent.path).path.unlink()  # at the backup it had had no conflict, and so no sidecar
    assert (asked(), deliveries(reviewer)) == (2, ["missing", "applied"])


def test_a_new_file_has_not_lost_the_verdicts_of_one_that_had_its_name(
    tmp_path, agent, reviewer, sync, settle
):
    settle("Ann", path=tmp_path)
    agent.close()
    for path in list(tmp_path.glob("agent_demo.db*")):
        path.rename(path.with_name(path.name.replace("demo", "retired")))
    settle("Bob", Agent(tmp_path), tmp_path)
    sync(tmp_path)
    assert deliveries(reviewer) == ["applied", "applied"]


def test_a_verdict_that_stays_listed_after_a_kill_is_not_taken_for_lost(
    agent, reviewer, sync, settle
):
    settle("Ann")
    agent.sql("UPDATE pending_adjudications SET status = 'pending'")
    sync()
    assert deliveries(reviewer) == ["applied"]


def test_an_idle_bridge_looks_into_no_file(tmp_path, proxy, token, agent, settle, monkeypatch):
    def polls():
        return sum(request.path.endswith("/deliveries") for request in proxy.seen)

    def survey(handles, survey=files.survey, **options):
        surveys.append(handles)
        return survey(handles, **options)

    settle("Ann", path=tmp_path)
    agent.close()
    os.utime(agent.path, (0, 0))
    surveys = []
    monkeypatch.setattr(files, "survey", survey)
    with MempillBridge(tmp_path, url=proxy.url, token=token):
        eventually(lambda: polls() > 5)
    assert len(surveys) == 1
    assert sum(request.path.endswith("/applied") for request in proxy.seen) == 1
