"""End to end: real engines and programs, a real server, and a person's keys in Chromium."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import mempill
import pytest
from playwright.sync_api import expect

from reviewqueue_client import HumanReviewQueue
from reviewqueue_client.mempill import HumanOracle, MempillBridge
from tests.sdk import samples
from tests.support.browser import press, scrolls_sideways
from tests.support.site import eventually

CLAIMS = Path(__file__).parents[1] / "data" / "mempill_claims.jsonl"


class Memory:
    def __init__(self, folder):
        self.file = folder / "agent_demo.db"
        self.engine = mempill.open_oracle_for_agent(str(folder), "demo", HumanOracle())
        self.claims = [json.loads(line) for line in CLAIMS.read_text().splitlines()]

    def learn(self, *values):
        for claim in self.claims:
            if claim["subject"] == "acme" and claim["value"] in values:
                self.engine.ingest_claim(claim)

    def belief(self, subject="acme", predicate="ceo"):
        line = {"agent_id": "demo", "subject": subject, "predicate": predicate}
        belief = self.engine.query_memory(line)["belief"]
        return (
            "Contested" if belief["status"] == "Contested" else belief["primary"]["fact"]["value"]
        )

    def pending(self):
        return len(self.engine.list_pending_adjudications())


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path)


def bridged(desk, memory):
    return MempillBridge(memory.file, url=desk.tenant.site.url, token=desk.tenant.token())


def mirrored(desk):
    return len(desk.api.get("/adjudications").json()["items"])


@pytest.mark.parametrize(("key", "belief"), [("c", "Bob"), ("i", "Alice"), ("a", "Contested")])
def test_a_key_press_becomes_the_engines_belief(new_desk, memory, key, belief):
    desk = new_desk(undo=1)
    memory.learn("Alice", "Bob")
    with bridged(desk, memory):
        eventually(lambda: mirrored(desk))
        page = desk.open()
        expect(page.locator(".value")).to_have_text(["Alice", "Bob"])

        press(page, key)

        expect(page.get_by_role("heading", level=1)).to_have_text("Nothing left to review")
        eventually(lambda: memory.pending() == 0)
    assert memory.belief() == belief


def test_a_number_picks_one_of_several_challengers(desk, memory):
    memory.learn("Alice", "Bob", "Carol")
    with bridged(desk, memory):
        eventually(lambda: mirrored(desk) == 2)
        page = desk.open()
        press(page, "c")  # means nothing here
        press(page, "2")
        eventually(lambda: memory.pending() == 0)
    assert memory.belief() == "Carol"


def test_a_skipped_conflict_leaves_the_engine_untouched_and_comes_back(desk, memory):
    memory.learn("Alice", "Bob")
    env = {"REVIEWQUEUE_URL": desk.tenant.site.url, "REVIEWQUEUE_TOKEN": desk.tenant.token()}
    client = Path(sys.executable).with_name("reviewqueue-client")
    one_pass = [client, "bridge", "mempill", memory.file, "--once"]
    subprocess.run(one_pass, env=env, check=True)
    page = desk.open()

    press(page, "s")
    expect(page.get_by_role("heading", level=1)).to_have_text("Only skipped items are left")
    subprocess.run(one_pass, env=env, check=True)
    press(page, "Enter")

    expect(page.locator(".value")).to_have_text(["Alice", "Bob"])
    assert (memory.pending(), desk.decisions()) == (1, [])


def test_an_expired_conflict_is_left_contested_and_off_the_queue(new_desk, memory):
    desk = new_desk(ttl=1)
    memory.learn("Alice", "Bob")
    with bridged(desk, memory):
        eventually(lambda: memory.pending() == 0)

    assert memory.belief() == "Contested"
    expect(desk.open("?status=contested").locator(".row")).to_contain_text("Expired")


def test_every_sample_conflict_renders_and_resolves(desk, memory):
    for claim in memory.claims:
        memory.engine.ingest_claim(claim)
    rows = memory.engine.list_pending_adjudications()
    lines = {(row["subject"], row["predicate"]): row["incumbent_value"] for row in reversed(rows)}
    assert (len(rows), len(lines)) == (32, 30)
    with bridged(desk, memory):
        eventually(lambda: mirrored(desk) == 32)
        page = desk.open()
        seen = set()
        for _ in lines:
            page.wait_for_selector("body:not([data-busy]) .sides")
            seen.add(tuple(page.locator("h1 bdi").all_inner_texts()))
            assert not scrolls_sideways(page)
            press(page, "i")
        eventually(lambda: memory.pending() == 0)

    assert seen == set(lines)
    assert {line: memory.belief(*line) for line in lines} == lines


@pytest.fixture
def review(site):
    """Starts a program that blocks in `queue.review`, and waits until its case has arrived."""
    with ThreadPoolExecutor(1) as pool:

        def review(desk, method="review", *args, **fields):
            def program():
                with closing(HumanReviewQueue(site.url, desk.tenant.token())) as queue:
                    return getattr(queue, method)(*args, **{"timeout": 60} | fields)

            outcome = pool.submit(program)
            eventually(lambda: desk.api.get("/cases").json()["items"])
            return outcome

        yield review


ANSWER = {"candidate_text": "Refunds take 30 days.", "evidence_refs": ["kb://refunds"]}


@pytest.mark.parametrize(
    ("keys", "status", "text"),
    [
        (["y"], "released", "Refunds take 30 days."),
        (["n", "Enter"], "rejected", None),
        (["r", "Enter"], "retry_requested", None),
    ],
)
def test_a_waiting_program_gets_the_text_only_after_y(new_desk, review, keys, status, text):
    desk = new_desk(undo=1)
    outcome = review(desk, safety_event=samples.safety_event(), **ANSWER)
    page = desk.open()
    expect(page.locator(".beside")).to_contain_text("The guard said halt at support.bot")
    assert not outcome.done()

    for key in keys:
        press(page, key)

    assert (outcome.result().status, outcome.result().text) == (status, text)


@pytest.mark.parametrize(
    ("limit", "status"), [({"ttl_seconds": 0.5}, "expired"), ({"timeout": 0.5}, "withdrawn")]
)
def test_expiry_and_a_time_out_release_nothing(desk, review, limit, status):
    outcome = review(desk, **ANSWER, **limit).result()

    assert (outcome.status, outcome.text) == (status, None)
    expect(desk.open().get_by_role("heading", level=1)).to_have_text("Nothing left to review")


def test_a_real_correction_proposal_goes_in_unchanged(desk, review):
    proposal = samples.proposal("halt")
    outcome = review(desk, "review_proposal", proposal)
    page = desk.open()
    expect(page.get_by_text("The guard judged this correction unsafe too")).to_be_visible()

    press(page, "y")

    assert outcome.result().text == proposal.candidate_text


def test_after_kill_9_the_queue_is_whole_and_a_vote_still_takes_effect(new_desk, own_site):
    desk = new_desk(own_site, undo=3)
    voted, waiting = desk.case("Voted on"), desk.case("Still waiting")
    overdue = desk.case("Overdue by then", ttl_seconds=3)
    page = desk.open()
    press(page, "y")
    expect(page.locator(".candidate")).to_contain_text("Still waiting")

    own_site.kill()
    press(page, "y")
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
    own_site.start()

    eventually(lambda: set(desk.decisions()) == {(voted, "approve"), (overdue, "expire")})
    assert desk.status(waiting) == "pending"
    press(page, "y")
    eventually(lambda: desk.status(waiting) == "approved")
    assert own_site.command("verify_audit").returncode == 0
