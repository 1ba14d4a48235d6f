import asyncio
import dataclasses
import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import director_ai
import pytest

from reviewqueue_client import AsyncHumanReviewQueue, HumanReviewQueue, Unavailable
from tests.sdk.samples import CASE, TEXT, proposal


def public(cls):
    return {name for name in dir(cls) if not name.startswith("_")}


def test_importing_the_client_imports_no_server_and_no_engine():
    code = "import sys, reviewqueue_client.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "reviewqueue_client.queues" in loaded
    assert not {"django", "reviewqueue", "director_ai", "mempill", "langgraph"} & set(loaded)


def test_the_asyncio_twin_has_the_same_methods_and_all_are_awaited():
    assert public(director_ai.HumanReviewQueue) < public(HumanReviewQueue)
    assert public(AsyncHumanReviewQueue) == public(HumanReviewQueue)
    for name in public(AsyncHumanReviewQueue):
        assert inspect.iscoroutinefunction(getattr(AsyncHumanReviewQueue, name))


def test_the_default_token_can_neither_read_held_text_nor_decide(producer):
    case = producer.enqueue_case(**CASE)
    with pytest.raises(PermissionError):
        _ = case.candidate_text
    with pytest.raises(PermissionError):
        producer.get_case(case.case_id).to_dict(include_candidate=True)
    with pytest.raises(PermissionError):
        producer.decide(case.case_id, reviewer_id="me", action="approve")


def test_held_text_is_fetched_only_when_it_is_read(proxy, tenant):
    with HumanReviewQueue(proxy.url, tenant.token("submit", "read")) as queue:
        case = queue.enqueue_case(**CASE)
        assert "candidate_text" not in case.to_dict() | dataclasses.asdict(case)
        assert len(proxy.seen) == 1
        assert case.candidate_text == case.to_dict(include_candidate=True)["candidate_text"] == TEXT
        assert len(proxy.seen) == 2


def test_no_repr_shows_private_text(producer, reviewer):
    private = {"reason": TEXT, "metadata": {"note": TEXT}}
    producer.enqueue_case(**CASE, **private, case_id="c", safety_event={"seen": TEXT})
    reviewer.decide("c", reviewer_id="ann", action="approve", **private)
    outcome = producer.review(**CASE, **private, case_id="c", safety_event={"seen": TEXT})
    case, decisions = reviewer.get_case("c", include_candidate=True), producer.decisions("c")
    assert case.candidate_text == outcome.text == decisions[0].reason == TEXT
    assert TEXT not in repr([case, decisions, outcome])


def test_a_case_can_be_pickled(producer):
    case = producer.enqueue_case(**CASE)
    assert pickle.loads(pickle.dumps(case)) == case


def test_the_extra_fields_are_keywords(producer):
    first = producer.enqueue_case(**CASE)
    case = producer.enqueue_case(**CASE, priority="high", ttl_seconds=60, retry_of=first.case_id)
    assert (case.priority, case.retry_of) == ("high", first.case_id)
    assert case.expires_at - case.created_at == pytest.approx(60, abs=1)


def test_a_misspelt_keyword_is_a_type_error(producer):
    with pytest.raises(TypeError, match="'priorty'"):
        producer.enqueue_case(**CASE, priorty="high")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"candidate_text": "a\0b"}, "candidate_text"),
        ({"candidate_text": "a\ud800b"}, "candidate_text"),
        ({"candidate_text": "a" * 2_000_000}, "candidate_text"),
        ({"candidate_text": "a" * 40_000_000}, "MB"),
        ({"safety_event": {"score": float("nan")}}, "NaN"),
        ({"priority": "soon"}, "priority"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_cause(producer, fields, named):
    with pytest.raises(ValueError, match=named):
        producer.enqueue_case(**CASE | fields)
    assert producer.list_cases() == []


def test_a_proposal_carries_its_guards_scores_whatever_the_caller_adds(producer, api):
    halted = proposal("halt")
    context = {"prompt": "Can I?", "guard": {"decision": "allow"}}
    case = producer.enqueue_correction_proposal(halted, context=context)
    stored = api.request("GET", f"/cases/{case.case_id}", params={"include_candidate": True})
    assert stored["context"]["guard"] == halted.guard_decision.to_dict()
    assert stored["context"]["prompt"] == "Can I?"


def test_a_withdrawn_case_cannot_be_released(producer, reviewer):
    producer.enqueue_case(**CASE, case_id="c")
    reviewer.decide("c", reviewer_id="ann", action="approve")
    assert producer.withdraw("c").status == "withdrawn"
    with pytest.raises(PermissionError, match="not approved"):
        producer.release("c", reviewer_id="app", release_id="r")


def test_wait_returns_the_pending_case_at_its_time_out_and_leaves_it(producer):
    producer.enqueue_case(**CASE, case_id="c")
    assert producer.wait("c", timeout=0.2).status == "pending"


def test_a_list_runs_over_every_page(producer, api):
    api.request("POST", "/cases/batch", json={"items": [CASE] * 1000})
    producer.enqueue_case(**CASE)
    producer.enqueue_case(**CASE)
    assert len({case.case_id for case in producer.list_cases()}) == 1002
    assert len(producer.list_cases(limit=1001)) == 1001


def test_one_queue_serves_many_tenants_and_never_guesses(site):
    acme, zenith = site.tenant(), site.tenant()
    token = site.token([acme, zenith], "submit", "read")
    with HumanReviewQueue(site.url, token) as queue:
        for tenant in acme, zenith:
            queue.enqueue_case(
                **CASE | {"candidate_text": tenant.id}, case_id="c", tenant_id=tenant.id
            )
        assert [case.candidate_text for case in queue.list_cases()] == [zenith.id, acme.id]
        assert queue.get_case("c", tenant_id=acme.id).tenant_id == acme.id
        with pytest.raises(ValueError, match="tenant_id"):
            queue.get_case("c")
        with pytest.raises(ValueError, match="tenant_id"):
            queue.enqueue_case(**CASE)
        with pytest.raises(ValueError, match="tenant_id"):
            queue.list_cases(tenant_id="")
    with HumanReviewQueue(site.url, token, tenant_id=zenith.id) as queue:
        assert queue.get_case("c").candidate_text == zenith.id
        assert queue.enqueue_case(**CASE).tenant_id == zenith.id


def test_threads_sharing_a_queue_each_get_their_own_text(site, tenant):
    def gate(number):
        case = queue.enqueue_case(candidate_text=f"text {number}", evidence_refs=["kb://1"])
        queue.decide(case.case_id, reviewer_id="ann", action="approve")
        return queue.release(case.case_id, reviewer_id="app", release_id="r")

    queue = HumanReviewQueue(site.url, tenant.token("submit", "decide"))
    with queue, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(gate, range(16))) == [f"text {number}" for number in range(16)]


def test_lost_responses_neither_double_nor_lose_a_case_decision_or_release(proxy, tenant, reviewer):
    proxy.lose_every_first_response()
    with HumanReviewQueue(proxy.url, tenant.token("submit", "decide")) as queue:
        kept, dropped = queue.enqueue_case(**CASE).case_id, queue.enqueue_case(**CASE).case_id
        assert queue.decide(kept, reviewer_id="ann", action="approve").status == "approved"
        assert queue.release(kept, reviewer_id="app", release_id="r") == TEXT
        assert queue.withdraw(dropped).status == "withdrawn"
    assert len(proxy.dropped) == 5
    assert {
        case.case_id: [row.action for row in reviewer.decisions(case.case_id)]
        for case in reviewer.list_cases()
    } == {kept: ["approve", "release"], dropped: ["withdraw"]}


def test_a_callers_own_key_recovers_a_release_that_outlasted_the_retries(proxy, tenant):
    release = {"reviewer_id": "app", "release_id": "r", "idempotency_key": "order-7"}
    with HumanReviewQueue(proxy.url, tenant.token("submit", "decide"), patience=0) as queue:
        queue.enqueue_case(**CASE, case_id="c")
        queue.decide("c", reviewer_id="ann", action="approve")
        proxy.lose_every_first_response()
        with pytest.raises(Unavailable):
            queue.release("c", **release)
        assert queue.release("c", **release) == TEXT


@pytest.mark.parametrize("key", ["Zoë", " order 7", "a\nb"])
def test_an_idempotency_key_may_be_any_text(producer, reviewer, key):
    producer.enqueue_case(**CASE, case_id="c")
    approve = {"reviewer_id": "ann", "action": "approve", "idempotency_key": key}
    assert reviewer.decide("c", **approve) == reviewer.decide("c", **approve)


def test_an_id_that_fits_in_no_url_is_unknown(producer):
    with pytest.raises(KeyError):
        producer.get_case("x" * 70_000)


def test_the_asyncio_twin_retries_and_fetches_text_only_when_awaited(proxy, tenant):
    async def scenario():
        async with AsyncHumanReviewQueue(proxy.url, token) as queue:
            case = await queue.enqueue_case(**CASE)
            with pytest.raises(RuntimeError, match="candidate_text"):
                _ = case.candidate_text
            assert await queue.candidate_text(case.case_id) == TEXT
            [listed] = await queue.list_cases(include_candidate=True)
            assert listed.candidate_text == TEXT
        with pytest.raises(RuntimeError, match="closed"):
            await queue.get_case(case.case_id)

    token = tenant.token("submit", "read")
    proxy.lose_every_first_response()
    asyncio.run(scenario())
    assert len(proxy.dropped) == 3
