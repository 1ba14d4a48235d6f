"""Two `serve` nodes on one PostgreSQL, and one of them killed while everyone is at work."""

import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle

import httpx
import pytest

from reviewqueue.models import Decision, Message, Rollup, Tally
from tests.support import payloads
from tests.support.site import POSTGRES_URL, Site, eventually
from tests.webhooks.receiver import Receiver
from tests.webhooks.support import add_inside

pytestmark = pytest.mark.skipif(not POSTGRES_URL, reason="needs DATABASE_URL to name PostgreSQL")

PRODUCERS, REVIEWERS, EACH = 2, 3, 20
CSRF = "c" * 32


class Balancer(httpx.HTTPTransport):
    """Takes the nodes in turn, and repeats on the next a request that one did not answer."""

    def __init__(self, nodes):
        super().__init__()
        self.ports = cycle(node.port for node in nodes)
        self.dead = set()

    def handle_request(self, request):
        for port in (next(self.ports), next(self.ports)):
            if port not in self.dead:
                request.url = request.url.copy_with(port=port)
                with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
                    response = super().handle_request(request)
                    response.read()
                    return response
                self.dead.add(port)
        raise AssertionError("neither node answered")


def produce(api, name):
    """Submits cases, and releases those that are approved. Returns how each one ended."""
    ids = [f"{name}-{number}" for number in range(EACH)]
    for case_id in ids:
        api.post("/cases", json=payloads.case(case_id, case_id=case_id)).raise_for_status()
        time.sleep(0.1)  # so that some are still to come when the node dies
    ended = {}
    for case_id in ids:
        status = api.get(f"/cases/{case_id}", params={"wait": 25}).json()["status"]
        if status == "approved":
            body, key = {"reviewer_id": name, "release_id": case_id}, {"Idempotency-Key": case_id}
            assert api.post(f"/cases/{case_id}/release", json=body, headers=key).json()["text"] == (
                case_id
            )
            status = "released"
        ended[case_id] = status
    return ended


def review(browser, stop):
    page = ""
    while not stop.is_set():
        form = dict(re.findall(r'name="(item|version)" value="(\d+)"', page))
        if form:
            form["action"] = "reject" if int(form["item"]) % 3 == 0 else "approve"
            response = browser.post("review/", data=form)
        else:
            time.sleep(0.1)
            response = browser.get("review/")
        assert response.status_code in {200, 409}
        page = response.text


def ledger_by_item():
    actions = defaultdict(list)
    for case_id, action in Decision.objects.order_by("sequence").values_list("public_id", "action"):
        actions[case_id].append(action)
    return actions


def all_sent_and_counted():
    caught_up = Rollup.objects.filter(backlog=0, last_item__gt=0).exists()
    return caught_up and not Message.objects.exclude(state="delivered").exists()


def counted():
    months = Tally.objects.filter(grain="month")
    return dict(sum((Counter(each.counts["flow"][""]) for each in months), Counter()))


def test_every_item_is_settled_once_and_every_event_delivered(tmp_path):
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        allowed = {"REVIEWQUEUE_WEBHOOK_NETWORKS": "127.0.0.1"}
        victim = stack.enter_context(Site(tmp_path / "victim", **allowed)).launch()
        shared = {name: victim.env[name] for name in ("DATABASE_URL", "REVIEWQUEUE_DATA_DIR")}
        survivor = Site(tmp_path / "survivor", **allowed, **shared)
        stack.callback(survivor.stop)
        tenant = victim.tenant(undo=0.3)
        secret = victim.run(add_inside, tenant.slug, receiver.url)

        def client(url, **options):
            transport = Balancer([victim, survivor])
            return stack.enter_context(
                httpx.Client(base_url=url, transport=transport, timeout=60, **options)
            )

        token = {"Authorization": f"Bearer {tenant.token()}"}
        apis = [client(f"{victim.url}/api/v1", headers=token) for _ in range(PRODUCERS)]
        browsers = [
            client(
                tenant.url,
                cookies={"sessionid": tenant.session(f"reviewer{number}"), "csrftoken": CSRF},
                headers={"X-CSRFToken": CSRF},
            )
            for number in range(REVIEWERS)
        ]

        # The victim is first to the webhook, and will die holding it with a message unanswered.
        killed = threading.Event()
        receiver.answer = lambda _: killed.wait(60)
        victim.wait()
        with victim.api(tenant.token()) as api:
            api.post("/cases", json=payloads.case("p0-0", case_id="p0-0")).raise_for_status()
        eventually(lambda: receiver.posts)
        survivor.start()

        stop, pool = threading.Event(), stack.enter_context(ThreadPoolExecutor(8))
        stack.callback(stop.set)
        reviewing = [pool.submit(review, browser, stop) for browser in browsers]
        producing = [pool.submit(produce, api, f"p{number}") for number, api in enumerate(apis)]
        eventually(lambda: len(victim.run(ledger_by_item)) >= 5)
        victim.kill()
        assert not all(each.done() for each in producing)
        receiver.answer = None
        killed.set()

        ended = {name: status for each in producing for name, status in each.result().items()}
        stop.set()
        for each in reviewing:
            each.result()
        eventually(lambda: victim.run(all_sent_and_counted))
        ledger, tallies = victim.run(ledger_by_item), victim.run(counted)
        verified = survivor.command("verify_audit")

    total = PRODUCERS * EACH
    steps = {"released": ["approve", "release"], "rejected": ["reject"]}
    assert (len(ended), set(ended.values())) == (total, set(steps))
    assert ledger == {name: steps[status] for name, status in ended.items()}
    assert verified.returncode == 0, verified.stderr
    assert tallies == {"arrived": total, "decided": total}

    events = {post.headers["webhook-id"]: post.verified(secret) for post in receiver.posts}
    expected = [
        (name, topic)
        for name, actions in ledger.items()
        for topic in ["item.created", "item.decided", "item.released"][: 1 + len(actions)]
    ]
    assert sorted((each["data"]["id"], each["type"]) for each in events.values()) == sorted(
        expected
    )
    unanswered, *later = [post.headers["webhook-id"] for post in receiver.posts]
    assert unanswered in later
