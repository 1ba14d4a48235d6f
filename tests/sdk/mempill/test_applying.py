import json
from pathlib import Path

import pytest

from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill import MempillBridge
from reviewqueue_client.mempill.engine import Engine
from tests.sdk.mempill.cast import CAN_SUPERSEDE, CONTESTED, exactly, only_0_3, only_0_4

SAMPLES = Path(__file__).parents[2] / "data" / "mempill_claims.jsonl"


@pytest.mark.parametrize(
    ("action", "belief"), [("challenger", "Bob"), ("incumbent", "Alice"), ("abstain", CONTESTED)]
)
def test_a_decision_reaches_the_engine(agent, reviewer, sync, action, belief):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.decide(reviewer.row("Bob"), action)
    assert reviewer.delivery("Bob") == "waiting"
    sync()
    assert (agent.belief("ceo"), agent.pending()) == (belief, [])
    assert reviewer.delivery("Bob") == "applied"


def test_an_undecided_conflict_leaves_the_engine_untouched(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    before = agent.ledger(), agent.pending()
    sync()
    sync()
    assert (agent.ledger(), agent.pending()) == before
    assert [row["status"] for row in reviewer.rows()] == ["pending"]


def test_one_pick_settles_every_challenger(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob", "Carol", "Dan")
    sync()
    reviewer.pick("Carol")
    sync()
    assert (agent.belief("ceo"), agent.pending()) == ("Carol", [])


@pytest.fixture
def latecomer(agent, reviewer, sync):
    """Carol challenges Alice after Bob has won, and before the engine has heard of it."""
    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Carol")
    sync()
    return reviewer.row("Carol")


def test_a_verdict_is_applied_although_a_newer_row_contests_it(agent, reviewer, latecomer):
    assert agent.belief("ceo") == CONTESTED
    assert (reviewer.delivery("Bob"), latecomer["status"]) == ("applied", "pending")


def test_a_latecomer_is_judged_against_the_live_belief(agent, reviewer, sync, latecomer):
    assert agent.pending()[0]["incumbent_value"] == "Alice"
    assert latecomer["incumbent_value"] == "Bob"
    reviewer.decide(latecomer, "incumbent")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Carol")) == ("Bob", "applied")


@only_0_4
def test_a_winning_latecomer_ends_the_live_belief(agent, reviewer, sync, latecomer):
    reviewer.pick("Carol")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Carol")) == ("Carol", "applied")


@only_0_3
def test_a_winning_latecomer_fails_where_no_claim_can_be_ended(agent, reviewer, sync, latecomer):
    assert latecomer["can_supersede"] is False
    reviewer.pick("Carol")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Carol")) == (CONTESTED, "belief_differs")


@only_0_4
def test_a_dated_latecomer_takes_over_on_its_own_date(agent, reviewer, sync):
    agent.learn("ceo", "Alice", start=2010)
    agent.learn("ceo", "Bob", start=2015)
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Carol", start=2020)
    sync()
    reviewer.pick("Carol")
    sync()
    history = agent.engine.query_history({"agent_id": "demo", "subject": "ceo", "predicate": "is"})
    ends = {entry["value"]: entry["valid_until"] for entry in history["entries"]}
    assert (agent.belief("ceo"), ends["Bob"]) == ("Carol", "2020-01-01T00:00:00Z")


@only_0_4
@pytest.mark.parametrize("dates", [{"end": 2005}, {"start": 2000, "end": 2005, "sure": 0.6}])
def test_a_loser_whose_dates_mempill_distrusts_is_ended_though_they_do_not_overlap(
    agent, reviewer, sync, dates
):
    agent.learn("ceo", "Alice")
    agent.learn("ceo", "Bob", **dates)
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Carol", start=2010)
    sync()
    reviewer.pick("Carol")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Carol")) == ("Carol", "applied")


@only_0_4
def test_a_latecomer_may_be_decided_before_the_first_verdict_lands(
    agent, reviewer, sync, monkeypatch
):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Carol")
    with monkeypatch.context() as patch:
        patch.setattr(MempillBridge, "deliveries", lambda self, wait: [])  # asked a moment too soon
        sync()
    assert reviewer.row("Carol")["incumbent_value"] == "Bob"
    reviewer.pick("Carol")
    sync()
    assert agent.belief("ceo") == "Carol"
    assert [row["delivery"] for row in reviewer.rows()] == ["applied", "applied"]


def test_a_newer_row_that_can_never_be_reviewed_is_no_excuse(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob", "a\0b")
    with pytest.raises(BridgeError):
        sync()
    reviewer.pick("Bob")
    with pytest.raises(BridgeError):
        sync()
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == (CONTESTED, "belief_differs")


@pytest.mark.parametrize("start", ["0000-01-01T00:00:00Z", "2016-12-31T23:59:60Z"])
def test_a_date_that_python_lacks_is_no_obstacle(agent, reviewer, sync, start):
    agent.learn("ceo", "Alice")
    agent.learn("ceo", "Bob", start=start)
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Carol")
    sync()
    assert (reviewer.delivery("Bob"), reviewer.row("Carol")["incumbent_value"]) == (
        "applied",
        "Bob",
    )


@pytest.mark.skipif(CAN_SUPERSEDE, reason="mempill 0.4 takes 50 s to give up on a locked file")
def test_a_verdict_waits_if_the_file_is_locked_at_the_last_moment(
    agent, reviewer, sync, monkeypatch
):
    def submit(engine, verdict, submit=Engine.submit):
        with agent.locked():
            submit(engine, verdict)

    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.pick("Bob")
    monkeypatch.setattr(Engine, "submit", submit)
    with pytest.raises(BridgeError, match=r"1 file\(s\)"):
        sync()
    assert reviewer.delivery("Bob") == "waiting"


def test_a_winner_whose_period_is_over_is_believed_of_that_period(agent, reviewer, sync):
    agent.learn("ceo", "Alice", start=2002, end=2004)
    agent.learn("ceo", "Bob", start=2006)
    agent.learn("ceo", "Carol", start=2012, end=2014)
    sync()
    reviewer.pick("Carol")
    sync()
    assert (agent.belief("ceo"), agent.belief("ceo", year=2013)) == (None, "Carol")
    assert reviewer.delivery("Carol") == "applied"


def test_a_value_that_nobody_ruled_on_is_never_ended(agent, reviewer, sync):
    agent.learn("allergy", "peanuts", "shellfish")
    sync()
    reviewer.decide(reviewer.row("shellfish"), "abstain")
    sync()
    agent.learn("allergy", "latex")
    sync()
    assert reviewer.row("latex")["incumbent_value"] == "peanuts"
    reviewer.pick("latex")
    sync()
    assert (agent.belief("allergy"), reviewer.delivery("latex")) == (CONTESTED, "belief_differs")


@only_0_4
def test_a_second_claim_of_the_losing_value_loses_too(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    agent.learn("ceo", "Alice", start=2016)
    sync()
    reviewer.pick("Bob")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == ("Bob", "applied")


def test_evidence_that_came_after_the_decision_is_not_ended(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.pick("Bob")
    agent.learn("ceo", "Alice", start=2016)
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == (CONTESTED, "belief_differs")


@pytest.mark.parametrize("answer", ["answer", "answer_and_crash"])
@pytest.mark.parametrize(
    ("verdict", "belief", "delivery"),
    [
        ("Affirm", "Bob", "applied"),
        ("Deny", "Alice", "settled_elsewhere"),
        ("Unknown", CONTESTED, "settled_elsewhere"),
    ],
)
def test_a_row_that_has_a_verdict_gets_no_second(
    agent, reviewer, sync, answer, verdict, belief, delivery
):
    agent.learn("ceo", "Alice", "Bob")
    sync()
    reviewer.pick("Bob")
    getattr(agent, answer)(agent.handle("Bob"), verdict)
    before = agent.ledger()
    sync()
    assert agent.ledger() == before
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == (belief, delivery)


def test_a_verdict_for_a_row_that_the_engine_lost_fails_alone(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    agent.learn("cfo", "Carol", "Dan")
    sync()
    reviewer.pick("Bob")
    reviewer.pick("Dan")
    agent.sql("DELETE FROM pending_adjudications WHERE subject = 'ceo'")
    sync()
    assert (reviewer.delivery("Bob"), reviewer.delivery("Dan")) == ("missing", "applied")


def test_a_verdict_that_the_engine_refuses_fails_alone(agent, reviewer, sync, caplog):
    agent.learn("ceo", "Alice", "Bob")
    cursed = agent.pending()[0]["request_payload"]["challenger"]["claim_ref"]
    agent.learn("cfo", "Carol", "Dan")
    sync()
    reviewer.pick("Bob")
    reviewer.pick("Dan")
    agent.sql(
        f"CREATE TRIGGER no BEFORE INSERT ON ledger_entries WHEN NEW.claim_id = '{cursed}' "
        "BEGIN SELECT RAISE(ABORT, 'not Bob'); END"
    )
    sync()
    assert (reviewer.delivery("Bob"), reviewer.delivery("Dan")) == ("refused", "applied")
    assert "StorageError" in caplog.text
    assert "Bob" not in caplog.text


def test_a_ledger_longer_than_10000_entries_is_too_long_only_for_0_3(agent, reviewer, sync):
    agent.learn("ceo", "Alice", "Bob")
    agent.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) "
        "INSERT INTO ledger_entries SELECT printf('00000000-0000-4000-8000-%012d', i), agent_id, "
        "claim_id, event_kind, disposition, rationale, recorded_at "
        "FROM n, (SELECT * FROM ledger_entries ORDER BY recorded_at DESC LIMIT 1)"
    )
    agent.learn("cfo", "Carol", "Dan")
    sync()
    reviewer.pick("Bob")
    reviewer.pick("Dan")
    sync()
    assert (agent.belief("ceo"), reviewer.delivery("Bob")) == ("Bob", "applied")
    assert (agent.belief("cfo"), reviewer.delivery("Dan")) == (
        ("Dan", "applied") if CAN_SUPERSEDE else (CONTESTED, "unanswerable")
    )


@pytest.mark.parametrize("action", ["challenger", "incumbent"])
def test_the_sample_conflicts_resolve(agent, reviewer, sync, action):
    for claim in SAMPLES.read_text(encoding="utf-8").splitlines():
        agent.engine.ingest_claim(json.loads(claim))
    queued = {row["handle_id"]: exactly(row["challenger_value"]) for row in agent.pending()}
    sync()
    rows = reviewer.rows()
    assert {row["handle_id"]: exactly(row["challenger_value"]) for row in rows} == queued
    lines = {row["line_id"]: row for row in rows}.values()
    # 0.3 does not queue the claim that is dated inside an earlier, finished period.
    assert (len(rows), len(lines)) == ((32, 30) if CAN_SUPERSEDE else (31, 29))
    for row in lines:
        reviewer.decide(row, action)
    sync()
    assert agent.pending() == []
    wrong = [
        row["subject"]
        for row in lines
        if exactly(agent.belief(row["subject"], predicate=row["predicate"]))
        != exactly(row[f"{action}_value"])
    ]
    if not CAN_SUPERSEDE:
        assert wrong == ["customer:84"]  # told Oslo twice, and 0.3 cannot end the second claim
    elif action == "challenger":
        assert wrong == ["hooli"]  # the winner overlaps an earlier period that was on no row
    else:
        assert wrong == []
    assert [row["subject"] for row in reviewer.rows() if row["delivery"] != "applied"] == wrong
