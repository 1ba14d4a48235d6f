"""Long polls, against a real server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.http import HttpResponse

from reviewqueue.api import waiting
from tests.support import payloads


def test_waiters_of_each_kind_wake_when_the_decision_is_made(site):
    api = site.tenant().api("submit", "decide")
    api.post("/cases", json=payloads.case(case_id="c"))
    api.post("/adjudications", json=payloads.row(handle_id="h"))
    paths = ["/cases/c", "/adjudications/h", "/deliveries", "/decisions"]

    with ThreadPoolExecutor(len(paths)) as pool:
        polls = [pool.submit(api.get, path, params={"wait": 25}) for path in paths]
        assert api.get("/cases/c", params={"wait": 0.5}).json()["status"] == "pending"
        assert not any(poll.done() for poll in polls)
        api.post("/cases/c/decisions", json={"reviewer_id": "a", "action": "reject"})
        decision = {"reviewer_id": "a", "action": "abstain", "version": 1}
        api.post("/adjudications/h/decisions", json=decision)
        case, row, deliveries, feed = (poll.result(timeout=20).json() for poll in polls)

    assert (case["status"], row["status"]) == ("rejected", "abstained")
    assert (deliveries["items"][0]["id"], feed["items"][0]["id"]) == ("h", "c")


@pytest.mark.django_db
def test_a_waiter_past_the_cap_is_answered_at_once_and_told_to_come_back(monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITERS", 0)
    response = HttpResponse()

    answer = waiting.poll(
        list, bool, watch=waiting.settled, keys=[1], seconds=3600, response=response
    )

    assert (answer, response["Retry-After"]) == ([], "1")


@pytest.mark.django_db
def test_a_probe_that_fails_wakes_its_waiters_and_the_watch_goes_on():
    def probe(keys):
        raise MemoryError

    watcher, waiters = waiting._Watcher(), [waiting._Waiter(probe, {1}, {}) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        for waiter in waiters:
            pool.submit(watcher.wait, waiter, 10).result()
            assert waiter.woken.is_set()
