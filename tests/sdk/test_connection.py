import asyncio
import gc
import pickle
import subprocess
import sys

import httpx
import pytest

from reviewqueue_client import AsyncHumanReviewQueue, HumanReviewQueue
from reviewqueue_client.connection import Connection
from reviewqueue_client.errors import Misconfigured, Refused, Unavailable
from reviewqueue_client.protocol import Endpoint
from tests.sdk.samples import CASE, TEXT


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503])
def test_a_passing_failure_is_retried(proxy, tenant, status):
    proxy.before = lambda request: (status, {}) if len(proxy.seen) < 3 else None
    with Connection(proxy.url, tenant.token("submit")) as connection:
        tenants = connection.request("GET", "/tenants")
    assert [row["tenant_id"] for row in tenants["items"]] == [tenant.id]
    assert len(proxy.seen) == 3


def test_the_pause_between_tries_grows_and_honours_retry_after():
    call = Endpoint("http://127.0.0.1", "token", patience=30).call("GET", "/tenants")
    pauses = []
    for headers in [{}, {}, {}, {"Retry-After": "7"}]:
        next(call)
        pauses.append(call.send(httpx.Response(503, headers=headers)))
    assert pauses == sorted(pauses)
    assert pauses[2] < 1
    assert pauses[3] == 7


def test_spent_retries_raise_unavailable_without_the_token(proxy):
    proxy.drops = lambda request: True
    connection = Connection(proxy.url, "s3cret", patience=0.2)
    with connection, pytest.raises(Unavailable, match="is not answering") as raised:
        connection.request("GET", "/tenants")
    assert len(proxy.seen) > 1
    assert "s3cret" not in repr(raised.value)


def test_a_refusal_is_not_retried_and_survives_pickling(proxy):
    with Connection(proxy.url, "wrong") as connection, pytest.raises(Refused) as raised:
        connection.request("GET", "/tenants")
    refusal = pickle.loads(pickle.dumps(raised.value))
    assert (refusal.status, refusal.code) == (401, "unauthorized")
    assert str(refusal) == refusal.detail == raised.value.detail
    assert len(proxy.seen) == 1


@pytest.mark.parametrize("status", [200, 302, 404])
def test_another_kind_of_server_is_named_as_such(proxy, status):
    proxy.before = lambda request: (status, {})
    connection = Connection(proxy.url, "token")
    with connection, pytest.raises(Misconfigured, match="check the URL"):
        connection.request("GET", "/tenants")


def test_a_release_whose_answer_is_cut_off_still_returns_the_text(
    proxy, tenant, producer, reviewer
):
    producer.enqueue_case(**CASE, case_id="c")
    reviewer.decide("c", reviewer_id="ann", action="approve")
    proxy.cuts = lambda request: len(proxy.seen) == 1
    with HumanReviewQueue(proxy.url, tenant.token("submit")) as queue:
        assert queue.release("c", reviewer_id="ann", release_id="r") == TEXT


@pytest.mark.parametrize("status", [200, 302, 404])
def test_a_proxys_own_page_is_an_outage_once_the_server_has_answered(proxy, tenant, status):
    proxy.before = lambda request: (status, {}) if len(proxy.seen) == 2 else None
    with Connection(proxy.url, tenant.token("submit")) as connection:
        assert connection.request("GET", "/cases") == connection.request("GET", "/cases")
    assert len(proxy.seen) == 3


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        (None, "token", "set REVIEWQUEUE_URL"),
        ("http://127.0.0.1", None, "set REVIEWQUEUE_TOKEN"),
        ("review.db", "token", "must look like"),
        ("http://127.0.0.1:port", "token", "must look like"),
        ("http://127.0.0.1", "to\nken", "copy it again"),
    ],
)
def test_a_wrong_url_or_token_is_refused_at_once(monkeypatch, url, token, message):
    monkeypatch.delenv("REVIEWQUEUE_URL", raising=False)
    monkeypatch.delenv("REVIEWQUEUE_TOKEN", raising=False)
    with pytest.raises(Misconfigured, match=message):
        Connection(url, token)


@pytest.mark.parametrize("ending", ["", "/", "/api/v1/"])
def test_url_and_token_come_from_the_environment_as_people_paste_them(
    monkeypatch, site, tenant, ending
):
    monkeypatch.setenv("REVIEWQUEUE_URL", site.url + ending)
    monkeypatch.setenv("REVIEWQUEUE_TOKEN", tenant.token("submit") + "\r\n")
    with Connection() as connection:
        assert connection.request("GET", "/cases")["items"] == []


@pytest.mark.parametrize(
    ("name", "value"),
    [("SSL_CERT_FILE", "missing.pem"), ("ALL_PROXY", "ftp://ann:s3cret@127.0.0.1:1")],
)
def test_a_setting_that_httpx_cannot_use_is_named(monkeypatch, name, value):
    monkeypatch.setattr("reviewqueue_client.connection._tls", httpx.create_ssl_context)
    monkeypatch.setenv(name, value)
    with pytest.raises(Misconfigured, match=name) as raised:
        Connection("http://127.0.0.1", "token")
    assert "s3cret" not in str(raised.value)


FORKING = """
import os, sys
from reviewqueue_client import HumanReviewQueue

queue = HumanReviewQueue(*sys.argv[1:], patience=0)
queue.list_cases()
own = "parent" if os.fork() else "child"
os.write(1, f"{ {queue.get_case(own).case_id == own for _ in range(20)} }".encode())
"""


def test_processes_forked_from_one_queue_each_get_their_own_answers(site, tenant, producer):
    for name in "parent", "child":
        producer.enqueue_case(**CASE, case_id=name)
    program = [sys.executable, "-c", FORKING, site.url, tenant.token("submit")]
    assert subprocess.check_output(program, text=True) == "{True}{True}"


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # a closed loop's socket cannot be closed
def test_an_asyncio_queue_outlives_its_event_loop(site, tenant):
    queue = AsyncHumanReviewQueue(site.url, tenant.token("submit"))
    case = asyncio.run(queue.enqueue_case(**CASE))
    assert asyncio.run(queue.list_cases()) == [case]
    asyncio.run(queue.close())
    gc.collect()
