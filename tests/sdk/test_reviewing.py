import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewqueue_client import AsyncHumanReviewQueue, HumanReviewQueue, Unavailable
from tests.sdk.people import first_pending
from tests.sdk.samples import CASE, TEXT, proposal
from tests.support.site import eventually


@pytest.fixture
def proxied(proxy, tenant):
    with HumanReviewQueue(proxy.url, tenant.token("submit")) as queue:
        yield queue


def decide(reviewer, action, reason=""):
    case_id = first_pending(reviewer).case_id
    reviewer.decide(case_id, reviewer_id="ann", action=action, reason=reason)


def history(reviewer, case_id):
    return [row.action for row in reviewer.decisions(case_id)]


def test_an_approval_releases_the_text(producer, reviewer, background):
    waiting = background(producer.review, **CASE, timeout=30)
    decide(reviewer, "approve")
    outcome = waiting.result()
    assert outcome
    assert (outcome.text, outcome.status, outcome.reviewer_id) == (TEXT, "released", "ann")
    assert (outcome.replayed, outcome.edited) == (False, False)
    assert history(reviewer, outcome.case_id) == ["approve", "release"]


def test_an_edit_is_what_is_released(producer, reviewer, background, manager):
    waiting = background(producer.review_proposal, proposal(), timeout=30)
    manager.edit(first_pending(reviewer).case_id, "Nothing is owed.")
    outcome = waiting.result()
    assert (outcome.text, outcome.edited) == ("Nothing is owed.", True)


def test_a_rejection_gives_the_reason_and_no_text(producer, reviewer, background):
    waiting = background(producer.review, **CASE, timeout=30)
    decide(reviewer, "reject", "Wrong amount")
    outcome = waiting.result()
    assert not outcome
    assert (outcome.text, outcome.status, outcome.reason) == (None, "rejected", "Wrong amount")


def test_a_retry_gives_the_payload_and_no_text(producer, reviewer, background):
    waiting = background(producer.review, **CASE, timeout=30)
    decide(reviewer, "request_retry", "Cite the policy")
    outcome = waiting.result()
    assert (outcome.text, outcome.status) == (None, "retry_requested")
    assert outcome.retry_payload == producer.retry_payload(outcome.case_id)
    assert outcome.retry_payload["reason"] == "Cite the policy"


def test_expiry_gives_no_text(producer):
    outcome = producer.review(**CASE, ttl_seconds=1, timeout=30)
    assert (outcome.text, outcome.status) == (None, "expired")


@pytest.mark.parametrize("timeout", [0, 0.3])
def test_a_time_out_withdraws_the_case(producer, reviewer, timeout):
    outcome = producer.review(**CASE, timeout=timeout)
    assert (outcome.text, outcome.status, outcome.replayed) == (None, "withdrawn", False)
    with pytest.raises(PermissionError, match="already withdrawn"):
        reviewer.decide(outcome.case_id, reviewer_id="ann", action="approve")


@pytest.mark.parametrize("timeout", [-1, float("nan")])
def test_a_senseless_time_out_queues_nothing(producer, timeout):
    with pytest.raises(ValueError, match="timeout"):
        producer.review(**CASE, timeout=timeout)
    assert producer.list_cases() == []


def test_an_approval_seen_at_the_last_look_is_released(proxy, proxied, reviewer):
    proxy.once_before("/cases/c", lambda: decide(reviewer, "approve"))
    assert proxied.review(**CASE, case_id="c", timeout=0).text == TEXT


@pytest.mark.parametrize(
    ("action", "status", "rows"),
    [("approve", "withdrawn", ["approve", "withdraw"]), ("reject", "rejected", ["reject"])],
)
def test_a_decision_that_races_the_withdrawal_leaves_nothing_to_release(
    proxy, proxied, reviewer, action, status, rows
):
    proxy.once_before("/withdraw", lambda: decide(reviewer, action))
    outcome = proxied.review(**CASE, case_id="c", timeout=0)
    assert (outcome.text, outcome.status) == (None, status)
    assert history(reviewer, "c") == rows


def test_a_release_whose_answer_is_lost_at_the_time_out_still_gives_the_text(
    proxy, tenant, reviewer
):
    proxy.once_before("/cases/c", lambda: decide(reviewer, "approve"))
    proxy.drops = lambda request: request.path.endswith("/release") and not proxy.dropped
    with HumanReviewQueue(proxy.url, tenant.token("submit"), patience=0) as queue:
        outcome = queue.review(**CASE, case_id="c", timeout=0)
    assert (outcome.text, outcome.replayed, len(proxy.dropped)) == (TEXT, False, 1)


def test_lost_responses_are_not_mistaken_for_a_replay(proxy, proxied, reviewer, background):
    proxy.lose_every_first_response()
    waiting = background(proxied.review, **CASE, timeout=30)
    decide(reviewer, "approve")
    outcome = waiting.result()
    assert (outcome.text, outcome.replayed) == (TEXT, False)
    assert [history(reviewer, case.case_id) for case in reviewer.list_cases()] == [
        ["approve", "release"]
    ]


@pytest.mark.parametrize("action", ["approve", "reject", "request_retry", None])
def test_a_second_run_gets_the_same_outcome_as_a_replay(proxy, proxied, producer, reviewer, action):
    if action:
        proxy.once_before("/cases/c", lambda: decide(reviewer, action))
    first = proxied.review(**CASE, case_id="c", timeout=0)
    rows = history(reviewer, "c")
    second = producer.review(**CASE, case_id="c", timeout=0)
    assert not first.replayed
    assert vars(second) == vars(first) | {"replayed": True}
    assert history(reviewer, "c") == rows


def test_of_rival_runs_on_one_case_exactly_one_is_not_a_replay(producer, reviewer):
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(producer.review, **CASE, case_id="c", timeout=30) for _ in range(4)]
        decide(reviewer, "approve")
    assert sorted(run.result().replayed for run in runs) == [False, True, True, True]
    assert {run.result().text for run in runs} == {TEXT}


def test_text_that_was_released_by_hand_is_not_released_again(producer, reviewer):
    producer.enqueue_case(**CASE, case_id="c")
    decide(reviewer, "approve")
    producer.release("c", reviewer_id="app", release_id="r")
    outcome = producer.review(**CASE, case_id="c")
    assert (outcome.text, outcome.status, outcome.replayed) == (None, "released", True)


def test_a_pause_holds_the_release_until_it_is_lifted(
    proxy, proxied, reviewer, manager, background
):
    manager.pause(True)
    waiting = background(proxied.review, **CASE, timeout=30)
    decide(reviewer, "approve")
    eventually(lambda: sum(request.path.endswith("/release") for request in proxy.seen) > 1)
    manager.pause(False)
    assert waiting.result().text == TEXT


def test_a_pause_that_outlasts_the_time_out_withdraws_the_case(producer, reviewer, manager):
    manager.pause(True)
    producer.enqueue_case(**CASE, case_id="c")
    decide(reviewer, "approve")
    outcome = producer.review(**CASE, case_id="c", timeout=0.2)
    assert (outcome.text, outcome.status) == (None, "withdrawn")


def test_a_review_outlasts_an_outage_longer_than_its_patience(proxy, tenant, reviewer, background):
    proxy.drops = lambda request: request.method == "GET" and len(proxy.dropped) < 2
    with HumanReviewQueue(proxy.url, tenant.token("submit"), patience=0) as impatient:
        waiting = background(impatient.review, **CASE, timeout=60)
        decide(reviewer, "approve")
        assert (waiting.result().text, len(proxy.dropped)) == (TEXT, 2)


def test_a_time_out_that_cannot_withdraw_raises(proxy, tenant):
    proxy.before = lambda request: (503, {}) if len(proxy.seen) > 1 else None
    queue = HumanReviewQueue(proxy.url, tenant.token("submit"), patience=0)
    with queue, pytest.raises(Unavailable):
        queue.review(**CASE, timeout=0.1)


def test_asyncio_reviews_wait_side_by_side(site, tenant):
    async def scenario():
        async with AsyncHumanReviewQueue(site.url, token) as queue:
            for name in "ab":
                await queue.enqueue_case(**CASE, case_id=name)
            return await asyncio.gather(
                queue.review(**CASE, case_id="a", timeout=30),
                queue.review(**CASE, case_id="b", timeout=30),
                queue.decide("b", reviewer_id="ann", action="approve"),
                queue.decide("a", reviewer_id="ann", action="reject"),
            )

    token = tenant.token("submit", "decide")
    assert [outcome.text for outcome in asyncio.run(scenario())[:2]] == [None, TEXT]


@pytest.mark.parametrize(("case_id", "status"), [(None, "withdrawn"), ("c", "pending")])
def test_a_cancelled_review_withdraws_its_case_unless_it_can_be_resumed(
    proxy, tenant, reviewer, case_id, status
):
    async def scenario():
        async with AsyncHumanReviewQueue(proxy.url, token) as queue:
            task = asyncio.create_task(queue.review(**CASE, case_id=case_id, timeout=2))
            await asyncio.to_thread(eventually, lambda: len(proxy.seen) > 1)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

    token = tenant.token("submit")
    asyncio.run(scenario())
    assert [case.status for case in reviewer.list_cases()] == [status]
