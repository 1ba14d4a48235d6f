"""reviewqueue's side of the comparison."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import driving, measuring
from benchmarks.driving import FORM, Person, Program
from benchmarks.measuring import NEEDLE, PAGE, REVIEWERS, median, progress, seconds
from tests.support.site import Site, SiteTenant


def measure(size: int) -> dict[str, float]:
    figures: dict[str, float] = {}

    def record(name: str, value: float) -> None:
        figures[name] = progress(name, value)

    with driving.serving() as site:
        tenant = site.tenant("bench", undo=5)
        record("bulk", Program(tenant).load(size))
        record("searchable", seconds(lambda: driving.wait_until_idle(site)))
        ana, last = Person(tenant, "ana"), driving.last_page(site, tenant.slug)
        matches = ana.page(f"?q={NEEDLE}").count(b'class="row ')
        if (matches, ana.page(last).count(b'class="row ')) != (min(PAGE, size // 100), PAGE):
            raise RuntimeError("a list is not as long as it should be")
        record("first page", median(ana.page, 60))
        record("last page", median(lambda: ana.page(last), 60))
        record("search", median(lambda: ana.page(f"?q={NEEDLE}"), 60))
        record("enqueue", median(Program(tenant).enqueue, 100))
        driving.wait_until_idle(site)
        record("decide", median(Person(tenant, "ben").start().decide, 100))
        driving.wait_until_idle(site)
        for name, value in _together(site, tenant, each=min(size // 20, 1000)).items():
            record(name, value)
        record("key to paint", _in_chromium(tenant, ana.session))
        record("memory", measuring.memory(site.process.pid))
        for name, value in _export(site, tenant, size).items():
            record(name, value)
    return figures


def _together(site: Site, tenant: SiteTenant, each: int) -> dict[str, float]:
    people = [Person(tenant, f"reviewer{number}").start() for number in range(REVIEWERS)]
    started = time.perf_counter()
    with ThreadPoolExecutor(REVIEWERS) as pool:
        runs = pool.map(lambda person: measuring.timings(person.decide, each, warm_up=0), people)
        taken = [timing for run in runs for timing in run]
    driving.wait_until_idle(site)  # so the last undo window counts against the rate
    offered = [item for person in people for item in person.offered]
    return {
        "together": len(taken) / (time.perf_counter() - started),
        "offered twice": len(offered) - len(set(offered)),
        "tail": measuring.percentile(taken, 99) / statistics.median(taken),
    }


def _in_chromium(tenant: SiteTenant, session: str) -> float:
    with measuring.chromium() as page:
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": tenant.site.url}])
        page.goto(f"{tenant.url}review/")
        return measuring.key_to_paint(page, ".candidate .text", "y", lambda: None)


def _export(site: Site, tenant: SiteTenant, size: int) -> dict[str, float]:
    """An export with text holds decided items, so every item is decided first."""
    driving.wait_until_idle(site)
    site.run(_approve_the_rest, tenant.slug)
    manager, done = Person(tenant, "mia", "manager"), threading.Event()
    before = measuring.memory(site.process.pid)

    def watch() -> float:
        peak = before
        while not done.wait(0.5):
            peak = max(peak, measuring.memory(site.process.pid))
        return peak

    with ThreadPoolExecutor(1) as pool:
        peak, started = pool.submit(watch), time.perf_counter()
        try:
            response = manager.open(f"{manager.base}audit/evaluation-set/", "", **FORM)
            lines = sum(chunk.count(b"\n") for chunk in iter(lambda: response.read(2**20), b""))
            taken = time.perf_counter() - started
        finally:
            done.set()
    if lines < size:
        raise RuntimeError(f"the export has {lines} of {size} items")
    return {"export": taken, "export growth": peak.result() - before}


def _approve_the_rest(slug: str) -> None:
    from reviewqueue.domain.locking import locked
    from reviewqueue.domain.settling import Step, settle
    from reviewqueue.models import Action, Tenant
    from tests.support import build

    pk = Tenant.objects.get(slug=slug).pk
    while True:
        with locked(pk) as tenant:
            if not (items := list(tenant.items.pending()[:2000])):
                return
            settle(tenant, [Step(item, Action.APPROVE, build.PROGRAM) for item in items])
