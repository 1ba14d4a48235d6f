import json
import random
import sqlite3
import threading
import time
from contextlib import closing
from functools import partial

import director_ai
import pytest
from click.testing import CliRunner

from reviewqueue_client import HumanReviewQueue, bridging
from reviewqueue_client.cli import main
from reviewqueue_client.director_ai import DirectorAIBridge
from reviewqueue_client.errors import BridgeError, Unavailable
from tests.sdk import victim
from tests.sdk.samples import CASE, TEXT, proposal, safety_event
from tests.support.effort import effort
from tests.support.site import eventually

ACTIONS = {"approve": "approved", "reject": "rejected", "request_retry": "retry_requested"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "review #1?.db"


@pytest.fixture
def local(file):
    with closing(director_ai.HumanReviewQueue(file)) as queue:
        yield queue


@pytest.fixture
def token(tenant):
    return tenant.token("submit", name="bridge")


@pytest.fixture
def command(proxy, token):
    env = {"REVIEWQUEUE_URL": proxy.url, "REVIEWQUEUE_TOKEN": token}
    return lambda file, *options, **override: CliRunner().invoke(
        main, ["bridge", "director-ai", str(file), "--once", *options], env=env | override
    )


@pytest.fixture
def once(command, file, local, proxy):
    """Make a pass with a new bridge, and return what it reported of each delivery."""

    def once():
        proxy.seen.clear()
        result = command(file)
        assert result.exit_code == 0, result.output
        return reports(proxy)

    return once


@pytest.fixture
def mirrored(local, once):
    local.enqueue_case(**CASE, case_id="c")
    once()


def reports(proxy):
    posted = [each.body for each in proxy.seen if each.path.endswith("/deliveries") and each.body]
    return [row.get("cause", row["state"]) for body in posted for row in json.loads(body)["items"]]


def tamper(file, statement):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(statement)


def back_up(file):
    """Return a function that puts the file back as it is now."""

    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    backup = file.with_suffix(".backup")
    copy(file, backup)
    return lambda: copy(backup, file)


def rows(queue, case_id):
    return [(row.action, row.reviewer_id) for row in queue.decisions(case_id)]


def test_pending_cases_are_mirrored_once_and_whole(local, once, reviewer, tenant):
    local.enqueue_case(
        **CASE,
        case_id="a/b ?#é",
        tenant_id=tenant.id,
        request_id="r",
        reason="halted",
        safety_event=safety_event(),
        metadata={"n": 1},
    )
    local.enqueue_correction_proposal(proposal(), tenant_id=tenant.id)
    local.decide(local.enqueue_case(**CASE).case_id, reviewer_id="bo", action="reject")
    once()
    once()
    timeless = {"created_at": None, "updated_at": None}
    assert [
        case.to_dict(include_candidate=True) | timeless
        for case in reviewer.list_cases(include_candidate=True)
    ] == [
        case.to_dict(include_candidate=True) | timeless
        for case in local.list_cases(status="pending")
    ]


@pytest.mark.parametrize("action", ACTIONS)
def test_a_decision_is_written_back_once(mirrored, local, once, reviewer, action):
    reviewer.decide("c", reviewer_id="ann", action=action, reason="Checked", metadata={"k": "v"})
    assert (once(), once()) == (["applied"], [])
    [row] = local.decisions("c")
    assert (row.action, row.reviewer_id, row.reason) == (action, "ann", "Checked")
    assert row.metadata == {"k": "v"}
    assert local.get_case("c").status == reviewer.get_case("c").status == ACTIONS[action]


def test_a_reviewers_metadata_cannot_reroute_the_files_retry(mirrored, local, once, reviewer):
    reviewer.decide("c", reviewer_id="ann", action="request_retry", metadata={"case_id": "other"})
    once()
    assert local.retry_payload("c")["case_id"] == "c"


def test_a_withdrawal_is_a_rejection_by_the_system(mirrored, local, once, site, token):
    with HumanReviewQueue(site.url, token) as owner:
        owner.withdraw("c")
    once()
    assert rows(local, "c") == [("reject", "system")]


def test_the_programs_release_is_reflected(mirrored, local, once, reviewer):
    reviewer.decide("c", reviewer_id="ann", action="approve")
    once()
    once()
    assert local.release("c", reviewer_id="app", release_id="ticket-7") == TEXT
    once()
    case = reviewer.get_case("c")
    assert (case.status, case.release_id) == ("released", "ticket-7")


@pytest.mark.parametrize("action", ACTIONS)
def test_a_local_decision_is_reflected(mirrored, local, once, reviewer, action):
    local.decide("c", reviewer_id="bo", action=action)
    assert once() == []
    assert reviewer.get_case("c").status == "settled_elsewhere"


def test_a_decision_that_comes_second_is_reported_as_failed(mirrored, local, once, reviewer):
    reviewer.decide("c", reviewer_id="ann", action="approve")
    local.decide("c", reviewer_id="bo", action="reject")
    assert once() == ["settled_elsewhere"]
    assert rows(local, "c") == [("reject", "bo")]


def test_a_decision_written_just_before_a_crash_is_recognised(
    mirrored, local, once, command, file, proxy, reviewer
):
    reviewer.decide("c", reviewer_id="ann", action="approve")
    proxy.before = lambda each: each.path.endswith("/deliveries") and each.body and (404, {})
    assert command(file).exit_code == 1
    assert rows(local, "c") == [("approve", "ann")]
    proxy.before = lambda each: None
    assert once() == ["applied"]
    assert rows(local, "c") == [("approve", "ann")]


def test_text_changed_since_the_review_is_not_approved(
    mirrored, local, command, file, proxy, reviewer
):
    reviewer.decide("c", reviewer_id="ann", action="approve")
    tamper(file, "UPDATE human_review_cases SET candidate_text = 'Pay me instead.'")
    command(file)
    assert reports(proxy) == ["text_changed"]
    assert local.get_case("c").status == "pending"


def test_a_case_deleted_from_the_file_leaves_the_queue(mirrored, once, file, reviewer):
    tamper(file, "DELETE FROM human_review_cases")
    once()
    assert reviewer.list_cases(status="pending") == []


def test_a_decision_on_a_deleted_case_is_reported_as_missing(mirrored, once, file, reviewer):
    reviewer.decide("c", reviewer_id="ann", action="approve")
    tamper(file, "DELETE FROM human_review_cases")
    assert once() == ["missing"]


def test_a_rejection_lost_in_a_restore_is_written_again(mirrored, local, once, file, reviewer):
    restore = back_up(file)
    reviewer.decide("c", reviewer_id="ann", action="reject")
    once()
    restore()
    assert (once(), once()) == (["applied"], [])
    assert rows(local, "c") == [("reject", "ann")]


@pytest.mark.parametrize("release_was_seen", [False, True])
def test_an_approval_lost_in_a_restore_fails_until_a_manager_sends_it_again(
    mirrored, local, once, file, reviewer, manager, release_was_seen
):
    restore = back_up(file)
    reviewer.decide("c", reviewer_id="ann", action="approve")
    once()
    local.release("c", reviewer_id="app", release_id="ticket-7")
    if release_was_seen:
        once()
    restore()
    once()
    assert (local.get_case("c").status, manager.delivery("c")) == ("pending", "failed")
    manager.send_again("c")
    once()
    assert (local.get_case("c").status, manager.delivery("c")) == ("approved", "applied")


def test_a_running_bridge_notices_a_restore(site, token, mirrored, file, reviewer, manager):
    restore = back_up(file)
    with DirectorAIBridge(file, url=site.url, token=token):
        reviewer.decide("c", reviewer_id="ann", action="approve")
        eventually(lambda: manager.delivery("c") == "applied")
        restore()
        eventually(lambda: manager.delivery("c") == "failed")


@pytest.fixture
def settle(local, once, reviewer):
    """Take new cases all the way into the file."""

    def settle(**actions):
        for case_id in actions:
            local.enqueue_case(**CASE, case_id=case_id)
        once()
        for case_id, action in actions.items():
            reviewer.decide(case_id, reviewer_id="ann", action=action)
        return once()

    return settle


def test_a_decision_on_a_case_newer_than_the_backup_fails(settle, local, once, file, manager):
    settle(a="reject", b="reject")
    restore = back_up(file)
    settle(c="reject", d="approve")
    local.release("d", reviewer_id="app", release_id="ticket-7")
    once()
    restore()
    tamper(file, "DELETE FROM human_review_cases WHERE case_id = 'a'")  # old, and cleared away
    settle(e="reject")
    assert [*map(manager.delivery, "abcde")] == [*["applied"] * 2, *["failed"] * 2, "applied"]


def test_a_running_bridge_notices_what_is_lost(site, token, local, file, reviewer, manager):
    restore = back_up(file)
    with DirectorAIBridge(file, url=site.url, token=token):
        local.enqueue_case(**CASE, case_id="c")
        eventually(reviewer.list_cases)
        reviewer.decide("c", reviewer_id="ann", action="reject")
        eventually(lambda: manager.delivery("c") == "applied")
        restore()
        eventually(lambda: manager.delivery("c") == "failed")


def test_many_approvals_take_no_more_requests_than_one(settle, proxy):
    settle(a="approve")
    few = len(proxy.seen)
    assert settle(b="approve", c="approve", d="approve") == ["applied"] * 3
    assert len(proxy.seen) <= few + 1  # which says that the first is still approved


def test_a_proxy_with_a_small_limit_blocks_only_what_is_over_it(
    local, command, file, proxy, reviewer
):
    for case_id, size in ("a", 600), ("long", 2000), ("b", 600):
        local.enqueue_case(**CASE | {"candidate_text": "x" * size}, case_id=case_id)
    proxy.before = lambda request: (413, {}) if len(request.body) > 1000 else None
    assert command(file).output == "Error: 1 case(s) could not be mirrored\n"
    assert {case.case_id for case in reviewer.list_cases()} == {"a", "b"}


def test_a_case_that_was_decided_locally_before_a_restore_is_named(
    mirrored, local, once, command, file, caplog
):
    restore = back_up(file)
    local.decide("c", reviewer_id="bo", action="reject")
    once()
    restore()
    assert command(file).exit_code == 1
    assert "'c' is not mirrored: 'it was settled in the engine" in caplog.text


def test_a_case_that_cannot_be_mirrored_is_named_and_blocks_no_other(
    local, command, file, reviewer, caplog
):
    local.enqueue_case(**CASE, case_id="stray", tenant_id="nobody")
    local.enqueue_case(**CASE, case_id="nan", safety_event={"score": float("nan")})
    local.enqueue_case(**CASE, case_id="torn")
    local.enqueue_case(**CASE | {"candidate_text": "x" * 35_000_000}, case_id="huge")
    local.enqueue_case(**CASE, case_id="good")
    tamper(file, "UPDATE human_review_cases SET metadata = '{' WHERE case_id = 'torn'")
    result = command(file)
    assert (result.exit_code, result.output) == (1, "Error: 4 case(s) could not be mirrored\n")
    assert [case.case_id for case in reviewer.list_cases()] == ["good"]
    assert all(name in caplog.text for name in ["'stray'", "'nan'", "'torn'", "'huge'"])
    assert TEXT not in caplog.text


def test_each_case_goes_to_its_own_tenant_or_to_the_one_given(site, local, command, file):
    acme, zenith = site.tenant(), site.tenant()
    token = site.token([acme, zenith], "submit", "decide")
    local.enqueue_case(**CASE, case_id="named", tenant_id=acme.id)
    local.enqueue_case(**CASE, case_id="blank")
    with HumanReviewQueue(site.url, token) as queue:
        command(file, "--tenant", zenith.id, REVIEWQUEUE_TOKEN=token)
        for case_id, tenant in ("named", acme), ("blank", zenith):
            queue.decide(case_id, tenant_id=tenant.id, reviewer_id="ann", action="approve")
        command(file, "--tenant", zenith.id, REVIEWQUEUE_TOKEN=token)
    assert [case.status for case in local.list_cases()] == ["approved", "approved"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda file: None, "there is no file"),
        (lambda file: file.write_text("a page of notes\n" * 20), "not a database"),
        (lambda file: tamper(file, "CREATE TABLE other (id)"), "not a director-ai review queue"),
    ],
)
def test_a_wrong_file_is_one_line_and_is_left_alone(command, file, make, message):
    make(file)
    before = {path: path.read_bytes() for path in file.parent.iterdir()}
    result = command(file)
    [line] = result.output.splitlines()
    assert result.exit_code == 1
    assert message in line
    assert {path: path.read_bytes() for path in file.parent.iterdir()} == before


def test_a_second_bridge_on_a_file_is_refused(site, token, local, file, command):
    with DirectorAIBridge(file, url=site.url, token=token):
        assert "another bridge" in command(file).output


def test_a_thread_waits_out_a_server_that_is_down(
    monkeypatch, proxy, token, local, file, reviewer, caplog
):
    monkeypatch.setattr(bridging, "PATIENCE", 0)
    proxy.before = lambda request: (503, {})
    with DirectorAIBridge(file, url=proxy.url, token=token):
        local.enqueue_case(**CASE, case_id="c")
        eventually(lambda: "waiting for it" in caplog.text)
        proxy.before = lambda request: None
        eventually(reviewer.list_cases)
        reviewer.decide("c", reviewer_id="ann", action="approve")
        eventually(lambda: rows(local, "c"))
    assert rows(local, "c") == [("approve", "ann")]


def test_a_file_that_the_program_left_locked_delays_a_decision_without_failing_it(
    mirrored, site, token, local, once, file, reviewer, monkeypatch
):
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0.05))  # not 5 s
    reviewer.decide("c", reviewer_id="ann", action="approve")
    with pytest.raises(sqlite3.IntegrityError):
        local.enqueue_case(**CASE, case_id="c")
    with pytest.raises(Unavailable, match="locked"):
        DirectorAIBridge(file, url=site.url, token=token).run_once()
    local.close()
    assert once() == ["applied"]


def test_a_file_that_disappears_stops_the_thread_and_is_not_made_again(
    site, token, local, file, caplog
):
    bridge = DirectorAIBridge(file, url=site.url, token=token).start()
    file.unlink()
    eventually(lambda: "has stopped" in caplog.text)
    with pytest.raises(BridgeError, match="there is no file"):
        bridge.stop()
    assert not file.exists()


@pytest.mark.slow
def test_kills_beside_a_live_producer_apply_every_decision_exactly_once(
    proxy, token, local, file, reviewer, background
):
    chosen, released, stop = {}, set(), threading.Event()
    kills, allowance = effort(quick=12, full=50), threading.Semaphore(0)

    def produce_and_review():
        dice = random.Random(1)
        while not stop.wait(0.05):
            # It keeps pace with the lives, not the clock: a slow machine gets no more work.
            if allowance.acquire(blocking=False):
                local.enqueue_case(**CASE)
            for case in local.list_cases(status="approved"):
                local.release(case.case_id, reviewer_id="app", release_id=case.case_id)
                released.add(case.case_id)
            for case in reviewer.list_cases(status="pending", limit=5):
                action = dice.choice(list(ACTIONS))
                decider, name = (local, "bo") if dice.random() < 0.15 else (reviewer, "ann")
                if case.case_id not in chosen:
                    decider.decide(case.case_id, reviewer_id=name, action=action)
                    chosen[case.case_id] = (action, name)

    dice = random.Random(2)
    working = background(produce_and_review)
    try:
        for _ in range(kills):
            allowance.release(3)
            # Counted in requests, so that kills fall between all steps on a machine of any speed.
            fatal, due = len(proxy.seen) + dice.randint(3, 10), threading.Event()
            proxy.before = lambda _, at=fatal, due=due: len(proxy.seen) >= at and due.set()
            with victim.running(DirectorAIBridge, file, proxy.url, token):
                assert due.wait(30)
                time.sleep(dice.uniform(0, 0.03))
    finally:
        stop.set()
    working.result()
    last = DirectorAIBridge(file, url=proxy.url, token=token)
    last.run_once()

    assert len(chosen) > kills
    assert released
    dashboard = {case.case_id: case.status for case in reviewer.list_cases()}
    for case in local.list_cases():
        decided = [chosen[case.case_id]] if case.case_id in chosen else []
        release = [("release", "app")] if case.case_id in released else []
        assert rows(local, case.case_id) == decided + release
        elsewhere = decided and decided[0][1] == "bo" and not release
        assert dashboard.pop(case.case_id) == ("settled_elsewhere" if elsewhere else case.status)
    assert dashboard == {}
    assert last.deliveries() == []
    assert set(reports(proxy)) == {"applied"}
