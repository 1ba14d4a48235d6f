import os
import pty
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from reviewqueue_client import pending_banner, review_loop
from reviewqueue_client.cli import main
from tests.sdk.samples import CASE, TEXT, conflict, proposal, safety_event

HOSTILE = "a\x1b[2J\x9b\x07\r\u202e\u2066\u200b\u2028z"
SPELT = "a<U+001B>[2J<U+009B><U+0007><U+000D><U+202E><U+2066><U+200B><U+2028>z"


@pytest.fixture
def post(api):
    return lambda *rows: [api.request("POST", "/adjudications", json=row) for row in rows]


@pytest.fixture
def sit(site, tenant):
    """Type answers into the loop; a callable is something that happens between two of them."""

    def sit(*answers, **options):
        screen, script = [], iter(answers)

        def ask(prompt):
            screen.append(prompt)
            for answer in script:
                if isinstance(answer, str):
                    return answer
                answer()
            raise EOFError

        review_loop(site.url, token, reviewer_id="ann", ask=ask, say=screen.append, **options)
        return "\n".join(screen)

    token = tenant.token("read", "decide", name="terminal")
    return sit


def verdicts(api):
    rows = api.collect("/adjudications", {"include_values": True})
    return {row["challenger_value"]: row["verdict"] for row in rows}


def test_the_banner_counts_subject_lines(site, tenant, post):
    token = tenant.token("submit")
    assert pending_banner(site.url, token) == ""
    post(conflict("Alice", "Bob"), conflict("Alice", "Carol"), conflict(1, 2, agent_id="other"))
    banner = "[2 unresolved conflict(s) pending. Type /review to resolve.]"
    assert pending_banner(site.url, token) == banner
    assert pending_banner(site.url, token, agent_id="other") == banner.replace("2", "1")


@pytest.mark.parametrize(
    "guard", [{"verifier_signals": ["nli"]}, {"verifier_signals": 3}, {"decision": ["halt"]}]
)
def test_a_guard_of_any_shape_can_be_reviewed(sit, producer, guard):
    producer.enqueue_case(**CASE, context={"guard": guard})
    assert "Recorded: approved." in sit("y")


def test_a_mirrored_correction_that_its_guard_halted_is_warned_of(sit, producer):
    producer.enqueue_case(**CASE, source_kind="correction", metadata={"guard_decision": "halt"})
    assert "Warning: the guard would stop this text too." in sit("s")


def test_the_banner_says_when_it_does_not_know(proxy):
    proxy.before = lambda request: (503, {})
    assert "Could not check" in pending_banner(proxy.url, "token")
    assert len(proxy.seen) == 1


def test_the_banner_does_not_wait_for_a_slow_server(proxy, monkeypatch):
    monkeypatch.setattr("reviewqueue_client.banner._TIMEOUT", 0.05)
    proxy.before = lambda request: time.sleep(1) or (200, {})
    assert "Could not check" in pending_banner(proxy.url, "token")


@pytest.mark.parametrize(
    ("answers", "row"),
    [
        (["y"], ("ann", "approve", "")),
        (["N ", "Wrong amount"], ("ann", "reject", "Wrong amount")),
        (["r", TEXT, "r", "Cite it"], ("ann", "request_retry", "Cite it")),
    ],
)
def test_a_case_is_decided_by_its_key(sit, producer, answers, row):
    producer.enqueue_case(**CASE, case_id="a/b", safety_event=safety_event())
    screen = sit(*answers)
    assert f"  | {TEXT}" in screen
    assert screen.endswith("Decided 1 of 1.")
    assert [(each.reviewer_id, each.action, each.reason) for each in producer.decisions("a/b")] == [
        row
    ]


@pytest.mark.parametrize(("key", "verdict"), [("c", "Affirm"), ("i", "Deny"), ("a", "Unknown")])
def test_a_conflict_is_decided_by_its_key(sit, post, api, key, verdict):
    post(conflict("Alice", "Bob"))
    sit(key)
    assert verdicts(api) == {"Bob": verdict}


def test_a_subject_line_is_shown_and_decided_whole(sit, post, api):
    post(conflict("Alice", "Bob"), conflict("Alice", "Carol"))
    screen = sit("c", "2")
    assert '[i] Incumbent   "Alice"\n[1] Challenger  "Bob"\n[2] Challenger  "Carol"' in screen
    assert verdicts(api) == {"Bob": "Deny", "Carol": "Affirm"}


def test_a_challenger_that_arrives_meanwhile_shows_the_line_again(sit, post, api):
    post(conflict("Alice", "Bob"))
    screen = sit(lambda: post(conflict("Alice", "Carol")), "c")
    assert '"Carol"' in screen.partition("Not recorded")[2]
    assert verdicts(api) == {"Bob": None, "Carol": None}


def test_a_latecomer_is_set_against_the_live_claim_with_the_engines_limit(sit, post):
    standing = {
        "claim_ref": "bob",
        "fact": {"value": "Bob"},
        "provenance": {"type": "External", "kind": "UserAsserted"},
        "confidence": {"value_confidence": 0.9},
    }
    post(conflict("Alice", "Carol", line={"standing": standing, "can_supersede": False}))
    screen = sit()
    assert '[i] Incumbent   "Bob"\n    told by the user, 90% sure' in screen
    assert "cannot replace the incumbent" in screen


def test_an_item_decided_by_someone_else_is_left_as_they_decided(sit, producer, reviewer):
    producer.enqueue_case(**CASE, case_id="c")
    screen = sit(lambda: reviewer.decide("c", reviewer_id="bo", action="reject"), "y")
    assert "Not recorded: review case is already rejected" in screen
    assert screen.endswith("Decided 0 of 1.")


@pytest.mark.parametrize("answers", [[], ["q", "y"], ["s", "s"], ["", "yes", "1"], ["n"]])
def test_nothing_is_decided_without_a_whole_answer(sit, producer, post, api, answers):
    producer.enqueue_case(**CASE)
    post(conflict("Alice", "Bob"))
    assert sit(*answers).endswith("Decided 0 of 2.")
    assert [case.status for case in producer.list_cases()] == ["pending"]
    assert verdicts(api) == {"Bob": None}


def test_items_come_by_priority_and_then_by_age(sit, producer, post):
    producer.enqueue_case(**CASE, case_id="old")
    post(conflict("Alice", "Bob"))
    producer.enqueue_case(**CASE, case_id="urgent", priority="critical")
    screen = sit("s", "s", "s")
    assert screen.index("Case urgent") < screen.index("Case old") < screen.index("Conflict")


def test_an_agent_can_be_offered_its_own_conflicts_alone(sit, producer, post, api):
    producer.enqueue_case(**CASE)
    post(conflict("Alice", "Bob"), conflict("Alice", "Carol", agent_id="other"))
    assert sit("c", agent_id="other").endswith("Decided 1 of 1.")
    assert verdicts(api) == {"Bob": None, "Carol": "Affirm"}


def test_only_the_actions_that_the_producer_allows_are_offered(sit, producer):
    producer.enqueue_case(**CASE, context={"actions": ["approve"]})
    assert "[y] approve  [n] reject  [s] skip  [q] quit > " in sit()


def test_a_correction_that_the_guard_halted_comes_with_a_warning(sit, producer):
    producer.enqueue_correction_proposal(proposal("halt"))
    assert "Guard: halt, risk 0.75\n  nli: contradiction (0.75)\nWarning:" in sit()


def test_nothing_that_a_producer_wrote_reaches_the_terminal_raw(sit, producer, post):
    producer.enqueue_case(
        candidate_text=f'{{"k": "v"}}\n{HOSTILE}',
        evidence_refs=[HOSTILE],
        safety_event={"policy_decision": HOSTILE},
        context={
            "prompt": HOSTILE,
            "original_text": HOSTILE,
            "evidence": {HOSTILE: HOSTILE},
            "guard": {"decision": HOSTILE, "verifier_signals": [{"verifier": HOSTILE}]},
        },
        **dict.fromkeys(["case_id", "source_kind", "reason"], HOSTILE),
    )
    producer.enqueue_case(
        candidate_text="{}",
        evidence_refs=["tool"],
        context={"tool": {"name": HOSTILE, "description": HOSTILE}},
    )
    payload = {"challenger": {"provenance": {"kind": HOSTILE}}}
    names = dict.fromkeys(["agent_id", "subject", "predicate"], HOSTILE)
    post(conflict(HOSTILE, {HOSTILE: 1}, request_payload=payload, **names))
    screen = sit("s", "s", "s")
    assert screen.replace("\n", "").isprintable()
    assert f"  | {SPELT}" in screen
    assert f"Conflict: {SPELT}" in screen


@pytest.mark.parametrize(
    ("incumbent", "challenger", "shown"),
    [
        (70, 70.0, ["70", "70.0"]),
        ("10115", 10115, ['"10115"', "10115"]),
        ("München", "Mu\u0308nchen", [r'"M\u00fcnchen"', r'"Mu\u0308nchen"']),
        ("Köln", None, ['"Köln"', "null"]),
    ],
)
def test_lookalike_values_are_told_apart(sit, post, incumbent, challenger, shown):
    post(conflict(incumbent, challenger))
    assert "[i] Incumbent   {}\n[c] Challenger  {}\n".format(*shown) in sit()


def test_the_command_reads_its_answers_from_standard_input(site, tenant, producer):
    producer.enqueue_case(**CASE, case_id="c")
    env = {"REVIEWQUEUE_URL": site.url, "REVIEWQUEUE_TOKEN": tenant.token("read", "decide")}
    result = CliRunner().invoke(main, ["review", "--reviewer", "ann"], input="y\n", env=env)
    assert result.exit_code == 0
    assert producer.get_case("c").status == "approved"


def test_a_key_typed_before_an_item_is_shown_does_not_decide_it(site, tenant, producer):
    cases = [producer.enqueue_case(**CASE) for _ in range(2)]
    env = {"REVIEWQUEUE_URL": site.url, "REVIEWQUEUE_TOKEN": tenant.token("read", "decide")}
    program = [sys.executable, "-m", "reviewqueue_client", "review", "--reviewer", "ann"]
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        program, env=os.environ | env, stdin=terminal, stdout=subprocess.PIPE
    ) as sitting:
        for typed in b"y\ny\n", b"q\n":
            assert b">" in iter(lambda: sitting.stdout.read(1), b"")  # the prompt's end
            os.write(keyboard, typed)
        sitting.communicate()
    os.close(keyboard)
    os.close(terminal)
    assert [producer.get_case(case.case_id).status for case in cases] == ["approved", "pending"]


def test_the_command_fails_in_one_line_for_a_token_that_cannot_read(site, tenant, producer):
    producer.enqueue_case(**CASE)
    env = {"REVIEWQUEUE_URL": site.url, "REVIEWQUEUE_TOKEN": tenant.token("submit")}
    result = CliRunner().invoke(main, ["review"], env=env)
    [line] = result.output.splitlines()
    assert result.exit_code == 1
    assert line.startswith("Error:")
    assert "read" in line
