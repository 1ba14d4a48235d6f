import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import pytest
from django.http import HttpResponse

from reviewqueue.api import throttling
from tests.support import build, payloads
from tests.support.api import Api, refusal


@pytest.fixture(autouse=True)
def throttle(monkeypatch):
    monkeypatch.setattr(throttling, "_throttle", throttling._Throttle())
    monkeypatch.setattr(throttling, "WINDOW", 60)  # so that none ends during a test
    return throttling._throttle


@pytest.fixture
def runaway(tenant, settings):
    """A token that has just used its whole allowance."""
    settings.RATE_LIMIT = 1
    api = Api(tenant)
    assert {api.get("/cases/none").status_code for _ in range(60)} == {404}
    return api


def test_a_token_past_its_rate_gets_429_at_no_cost_to_the_database(
    runaway, django_assert_num_queries
):
    with django_assert_num_queries(0):
        answer = runaway.post("/cases", payloads.case())

    assert refusal(answer) == (429, "rate_limited")
    assert 1 <= int(answer["Retry-After"]) <= 60


def test_a_runaway_holds_back_no_other_token_and_no_reviewer(runaway, tenant, reviewer):
    assert runaway.get("/cases").status_code == 429
    assert Api(tenant).get("/cases").status_code == 200
    assert build.signed_in(reviewer).get(tenant.get_absolute_url()).status_code == 200


def test_a_runaway_is_logged_once_and_served_again_in_the_next_window(runaway, throttle, caplog):
    assert [runaway.get("/cases").status_code for _ in range(3)] == [429] * 3
    throttle._window_ends -= 60

    assert runaway.get("/cases").status_code == 200
    assert caplog.messages == ["Answering 429. This token is past its limit of 1 a second."]


def test_a_tokens_requests_take_turns_and_those_past_its_line_are_refused(rf, monkeypatch):
    monkeypatch.setattr(throttling, "IN_LINE", 3)
    entered, go_on = threading.Semaphore(0), threading.Event()

    @throttling.throttled
    def view(request):
        if request.method == "POST":
            entered.release()
            assert go_on.wait(20)
        return HttpResponse()

    with ThreadPoolExecutor(9) as pool:
        calls = [pool.submit(view, rf.post("/", HTTP_AUTHORIZATION="Bearer a")) for _ in range(9)]
        refused = [call.result().status_code for call in islice(as_completed(calls, 20), 2)]
        running = sum(entered.acquire(timeout=20) for _ in range(throttling.AT_ONCE))
        one_more = entered.acquire(timeout=0.1)
        other = view(rf.get("/", HTTP_AUTHORIZATION="Bearer b"))
        go_on.set()

    assert (refused, running, one_more, other.status_code) == ([429, 429], 4, False, 200)
    assert sorted(call.result().status_code for call in calls) == [200] * 7 + [429] * 2
