"""A reviewer's loop beside 200 waiting programs, a bulk import, and a large sweep."""

import argparse
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks import driving, measuring
from benchmarks.driving import Person, Program
from benchmarks.measuring import Http
from tests.support.site import SiteTenant

WAITERS = 200


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="items to import and to sweep")
    size = parser.parse_args().size
    with driving.serving() as site:
        tenant = site.tenant("bench", undo=5)
        Program(tenant).load(5000, priority="high")
        driving.wait_until_idle(site)
        alone = measuring.median(Person(tenant, "ana").start().decide, 200)
        driving.wait_until_idle(site)
        beside, wake = _with_waiters(tenant)
        importing = _p95_during(
            tenant, "ben", lambda: Program(tenant).load(size, ttl_seconds=86_400)
        )
        driving.wait_until_idle(site)
        sweeping = _p95_during(tenant, "cho", lambda: site.run(_expire_and_wait))
    rows = [
        ["Decide and next, with 200 programs waiting", f"{beside / alone:.2f}x as long", "1.25x"],
        ["A waiter wakes after its decision, worst of 200", f"{wake:.0f} ms", "100 ms"],
        [f"A reviewer's p95 while {size:,} are imported", f"{importing:.0f} ms", "250 ms"],
        [f"A reviewer's p95 while {size:,} are swept", f"{sweeping:.0f} ms", "250 ms"],
    ]
    measuring.print_table(["Under load", "Measured", "Target"], rows)


def _with_waiters(tenant: SiteTenant) -> tuple[float, float]:
    program = Program(tenant, "submit", "decide")
    paths = [f"/api/v1/cases/{program.enqueue(priority='low')['case_id']}" for _ in range(WAITERS)]

    def wait(path: str) -> float:
        waiter = Http(tenant.site.port, program.headers)
        while waiter.json(f"{path}?wait=25")["status"] == "pending":
            pass
        return time.perf_counter()

    with ThreadPoolExecutor(WAITERS) as pool:
        waiting = [pool.submit(wait, path) for path in paths]
        time.sleep(3)
        taken = measuring.timings(Person(tenant, "dev").start().decide, 200)
        driving.wait_until_idle(tenant.site)
        program.connection.close()
        delays = []
        for path, woken in zip(paths, waiting, strict=True):
            program.json(f"{path}/decisions", {"reviewer_id": "ana", "action": "reject"})
            decided = time.perf_counter()
            delays.append((woken.result() - decided) * 1000)
    return statistics.median(taken), max(delays)


def _p95_during(tenant: SiteTenant, name: str, work: Callable[[], object]) -> float:
    person, done, taken = Person(tenant, name).start(), threading.Event(), []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        running.add_done_callback(lambda _: done.set())
        while not done.wait(0.1):
            taken.append(measuring.seconds(person.decide) * 1000)
        running.result()
    return measuring.percentile(taken, 95)


def _expire_and_wait() -> None:
    """Runs inside the site. The server's own worker does the sweeping."""
    from django.utils import timezone

    from reviewqueue.models import Item

    Item.objects.filter(expires_at__isnull=False).update(expires_at=timezone.now())
    while Item.objects.overdue().exists():
        time.sleep(0.5)


if __name__ == "__main__":
    main()
