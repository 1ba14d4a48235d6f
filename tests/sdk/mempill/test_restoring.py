"""A file comes back from a backup that was made before its verdicts."""

import pytest

from reviewqueue_client.bridging import Sidecar
from reviewqueue_client.errors import BridgeError
from tests.sdk.mempill.cast import CONTESTED, eventually, only_0_4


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
    assert reviewer.delivery("Carol") == "applied"
