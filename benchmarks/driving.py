"""Driving a real `serve` as its users do, with the default policy."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode, urlsplit

from benchmarks import measuring
from benchmarks.measuring import BATCH, Http
from tests.support.site import Site, SiteTenant

CSRF = "b" * 32
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_ON_SCREEN = re.compile(
    rb'name="item" value="(\d+)"><input type="hidden" name="version" value="(\d+)'
)


@contextmanager
def serving() -> Iterator[Site]:
    with TemporaryDirectory() as folder, Site(folder) as site:
        yield site.start(workers=2)


def case(number: int, **fields: Any) -> dict[str, Any]:
    return {"candidate_text": measuring.text(number), "evidence_refs": ["kb://policy"], **fields}


def path_of(created: dict[str, Any]) -> str:
    return urlsplit(created["url"]).path


class Program(Http):
    def __init__(self, tenant: SiteTenant, *scopes: str, name: str = "default") -> None:
        token = tenant.token(*scopes, name=name)
        super().__init__(tenant.site.port, {"Authorization": f"Bearer {token}"})
        self.numbers = count(10**7)

    def enqueue(self, **fields: Any) -> Any:
        return self.json("/api/v1/cases", case(next(self.numbers), **fields))

    def load(self, size: int, **fields: Any) -> float:
        """Enqueue in batches, and return how many a second were acknowledged."""
        bodies = [
            json.dumps({"items": [case(n, **fields) for n in range(at, min(at + BATCH, size))]})
            for at in range(0, size, BATCH)
        ]
        started = time.perf_counter()
        created = sum(self.send("/api/v1/cases/batch", body).count(b'"created"') for body in bodies)
        if created != size:
            raise RuntimeError(f"only {created} of {size} cases were created")
        return size / (time.perf_counter() - started)


class Person(Http):
    def __init__(self, tenant: SiteTenant, name: str, role: str = "reviewer") -> None:
        self.session, self.base = tenant.session(name, role), f"/t/{tenant.slug}/"
        cookie = f"sessionid={self.session}; csrftoken={CSRF}"
        super().__init__(tenant.site.port, {"Cookie": cookie, "X-CSRFToken": CSRF})
        self.offered: list[int] = []
        self.version = 0

    def page(self, path: str = "") -> bytes:
        return self.send(self.base + path)

    def start(self) -> "Person":
        self._look_at(self.page("review/"))
        return self

    def decide(self, action: str = "approve") -> None:
        """The request that the page makes for a key press; its answer is the next item."""
        form = urlencode({"item": self.offered[-1], "version": self.version, "action": action})
        self._look_at(self.send(f"{self.base}review/", form, **FORM, **{"HX-Request": "true"}))

    def _look_at(self, html: bytes) -> None:
        if (found := _ON_SCREEN.search(html)) is None:
            raise RuntimeError("the queue ran out")
        self.offered.append(int(found[1]))
        self.version = int(found[2])


def wait_until_idle(site: Site) -> None:
    """Until every vote has taken effect and every item is searchable."""
    while site.run(_busy):
        time.sleep(0.05)


def last_page(site: Site, slug: str) -> str:
    return "?" + urlencode({"after": site.run(_last_cursor, slug)})


# These run inside the site, where Django is set up.


def _busy() -> bool:
    from reviewqueue.models import Item, Vote

    votes = Vote.objects.filter(state=Vote.State.UNDOABLE)
    return votes.exists() or Item.objects.filter(indexed=False).exists()


def _last_cursor(slug: str) -> str:
    from reviewqueue.domain import paging
    from reviewqueue.models import Item

    queue = Item.objects.filter(tenant__slug=slug).pending().in_queue_order()
    return paging.cursor_at(queue.reverse()[measuring.PAGE], queue.QUEUE_ORDER)
