"""What every client does: ask until it is answered, and write down the answer."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from math import inf
from random import Random
from threading import Event

import httpx

from tests.soak.journal import Call, Journal, planted_in

TRY_AGAIN = {429, 503}
REPEATED = 0.15  # of the requests that are safe to repeat, those sent again for no reason


class Abandoned(Exception):
    """The run is being given up, and no answer will come."""


@dataclass
class World:
    seed: int
    network: httpx.BaseTransport
    journal: Journal = field(default_factory=Journal)
    allowance: float = inf  # the length of the journal at which everyone rests
    closing: Event = field(default_factory=Event)  # no new items from now on
    over: Event = field(default_factory=Event)
    abandoned: Event = field(default_factory=Event)


class Actor:
    """Takes one `step` after another, in a thread of its own."""

    pause = 0.1  # between two steps, on average

    def __init__(self, world, tenant, name):
        self.world, self.tenant, self.name = world, tenant, name
        self.random = Random(f"{world.seed} {name}")

    def work(self):
        while not self.world.over.wait(self.random.uniform(0, 2 * self.pause)):
            if len(self.world.journal) < self.world.allowance:
                self.step()

    def chance(self, probability):
        return self.random.random() < probability


class Client(Actor):
    def __init__(self, world, tenant, name, **options):
        super().__init__(world, tenant, name)
        self.http = httpx.Client(transport=world.network, timeout=60, **options)

    def call(self, act, method, path, item="", meant=None, **request):
        began, lost, longest = time.time(), 0, 0.1
        while True:
            try:
                response = self.http.request(method, path, **request)
            except httpx.ConnectError:
                pass
            except httpx.TransportError:
                lost += 1
            else:
                if response.status_code not in TRY_AGAIN:
                    break
                self._note("unavailable", response)
                lost += 1
            if self.world.abandoned.wait(self.random.uniform(0, longest)):
                raise Abandoned
            longest = min(2 * longest, 1.5)
        return self._note(act, response, item=item, meant=meant or {}, lost=lost, began=began)

    def _note(self, act, response, **fields):
        call = Call(
            self.name,
            self.role,
            self.tenant,
            act,
            status=response.status_code,
            answer=self.read(response),
            private=planted_in(f"{response.headers.multi_items()} {response.text}")
            - planted_in(str(response.url)),
            ended=time.time(),
            **fields,
        )
        self.world.journal.append(call)
        return call


class Program(Client):
    def __init__(self, world, tenant, name, token):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(world, tenant, name, base_url="http://127.0.0.1/api/v1", headers=headers)

    def read(self, response):
        return response.json()

    def get(self, act, path, item="", **params):
        return self.call(act, "GET", path, item, params=params)

    def post(self, act, path, item, body=None, **meant):
        """With an Idempotency-Key, and sometimes twice."""
        key = f"{self.random.getrandbits(64):x}"
        meant |= {"key": key, **(body or {})}
        for _ in range(1 + self.chance(REPEATED)):
            headers = {"Idempotency-Key": key}
            call = self.call(act, "POST", path, item, meant, json=body, headers=headers)
        return call


def race(*moves):
    with ThreadPoolExecutor(len(moves)) as pool:
        for running in [pool.submit(move) for move in moves]:
            running.result()
