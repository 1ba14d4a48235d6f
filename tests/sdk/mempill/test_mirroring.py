import pytest

from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill import MempillBridge, mirroring
from reviewqueue_client.sidecar import Sidecar
from tests.sdk.mempill.cast import CONTESTED, eventually


def test_a_new_challenger_joins_its_line(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    first = reviewer.row("Bob")
    sync()
    assert reviewer.row("Bob")["version"] == first["version"]
    agent.learn("ceo", "Carol")
    sync()
    carol = reviewer.row("Carol")
    assert carol["line_id"] == first["line_id"]
    assert carol["version"] > first["version"]


def test_one_file_may_hold_several_agents(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    agent.id = "other"
    agent.learn("ceo", "Carol", "Dan")
    sync()
    reviewer.pick("Dan")
    sync()
    assert (agent.belief("ceo"), reviewer.row("Bob")["status"]) == ("Dan", "pending")


@pytest.mark.parametrize("answer", ["answer", "answer_and_crash"])
@pytest.mark.parametrize("verdict", ["Affirm", "Deny", "Unknown"])
def test_a_row_settled_elsewhere_leaves_the_inbox(agent, reviewer, sync, answer, verdict):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    getattr(agent, answer)(agent.handle("Bob"), verdict)
    sync()
    assert reviewer.row("Bob")["status"] == "settled_elsewhere"
    assert Sidecar(agent.path).read() == {}


def test_the_rest_of_a_line_faces_the_winner_from_elsewhere(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob", "Carol")
    sync()
    agent.answer(agent.handle("Bob"), "Affirm")
    sync()
    ((carol,),) = reviewer.lines().values()
    assert (carol["incumbent_value"], carol["challenger_value"]) == ("Bob", "Carol")


def test_a_row_displaced_by_another_leaves_the_inbox(agent, reviewer, sync):
    agent.learn("ceo", "Alice", start=2020)
    agent.learn("ceo", "Bob", start=2010)
    agent.learn("ceo", "Carol", start=2015)
    assert [row["incumbent_value"] for row in agent.pending()] == ["Alice", "Bob"]
    sync()
    agent.answer(agent.handle("Carol"), "Affirm")
    sync()
    assert [row["challenger_value"] for row in agent.pending()] == ["Bob"]
    assert reviewer.lines() == {}


def test_an_answered_row_that_is_listed_for_ever_is_never_offered(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    agent.answer_and_crash(agent.handle("Bob"), "Affirm")
    agent.learn("ceo", "Carol")
    sync()
    assert len(agent.pending()) == 2
    assert [row["challenger_value"] for row in reviewer.rows()] == ["Carol"]


def test_a_row_that_the_server_refuses_blocks_no_other(agent, reviewer, sync, caplog):
    agent.learn("notes", "short", "secret " * 200_000)
    agent.learn("ceo", "Alice", "Bob")
    with pytest.raises(BridgeError, match=r"0 file\(s\) and 1 conflict\(s\)"):
        sync()
    assert list(reviewer.lines()) == ["ceo"]
    assert agent.pending()[0]["handle_id"] in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("unstorable", ["x" * 1_100_000, "a\0b"], ids=["large", "NUL"])
def test_a_past_that_the_server_refuses_blocks_no_conflict(agent, reviewer, sync, unstorable):
    agent.learn("ceo", unstorable, start=2000, end=2005)
    agent.learn("ceo", "Alice", start=2010)
    agent.learn("ceo", "Bob", start=2015)
    sync()
    reviewer.decide(reviewer.row("Bob"), "abstain")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == (CONTESTED, "applied")


def test_a_proxy_with_a_small_limit_blocks_only_what_is_over_it(proxy, token, agent, reviewer):
    agent.learn("notes", "short", "long " * 20_000)
    agent.learn("ceo", "Alice", "Bob")
    proxy.before = lambda request: (413, {}) if len(request.body) > 50_000 else None
    bridge = MempillBridge(agent.path, url=proxy.url, token=token)
    with bridge.connection, pytest.raises(BridgeError, match=r"1 conflict\(s\)"):
        bridge.run_once()
    assert list(reviewer.lines()) == ["ceo"]


def test_a_line_that_changes_without_a_new_row_is_sent_again(agent, reviewer, bridge, monkeypatch):
    monkeypatch.setattr(mirroring, "REREAD", 0)  # one line a pass
    for subject in ("ceo", "cfo", "cto"):
        agent.learn(subject, "Alice", f"new {subject}")
    with bridge(agent.path):
        eventually(lambda: len(reviewer.lines()) == 3)
        agent.answer_and_crash(agent.handle("new cto"), "Affirm")
        eventually(lambda: list(reviewer.lines()) == ["ceo", "cfo"])


def test_the_sidecar_holds_no_value_and_empties_as_verdicts_land(agent, reviewer, sync):
    agent.learn("allergy", "penicillin", "none known")
    sync()
    sidecar = Sidecar(agent.path)
    assert list(sidecar.read()) == [agent.handle("none known")]
    assert b"penicillin" not in sidecar.path.read_bytes()
    assert b"none known" not in sidecar.path.read_bytes()
    reviewer.pick("none known")
    sync()
    assert sidecar.read() == {}


@pytest.mark.parametrize("decided", [False, True])
def test_a_lost_sidecar_loses_no_conflict(agent, reviewer, sync, decided):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    if decided:
        reviewer.pick("Bob")
    Sidecar(agent.path).path.unlink()
    sync()
    if not decided:
        reviewer.pick("Bob")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == ("Bob", "applied")
