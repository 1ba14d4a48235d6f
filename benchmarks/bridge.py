"""How soon the mempill bridge carries a conflict and its verdict, and what it costs when idle.

Run `python -m benchmarks.bridge`. It exits non-zero if a target is missed.
"""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import seconds
from reviewqueue_client.errors import NotFound
from reviewqueue_client.mempill import MempillBridge
from reviewqueue_client.protocol import Json
from tests.sdk.mempill.cast import Agent, Reviewer, command, environment, eventually
from tests.support.site import Site

PENDING = 1000
FILES = 2000
ROUNDS = 30
IDLE_SECONDS = 20
LATENCY_TARGET = 2.0  # seconds
IDLE_TARGET = 5.0  # per cent of a core


def one_file(folder: Path) -> Path:
    agent = Agent(folder, "0")
    for number in range(PENDING):
        agent.learn(f"subject {number}", "old", "new")
    return agent.path


def many_files(folder: Path) -> Path:
    for number in range(FILES):
        Agent(folder, str(number)).learn("subject", *["old", "new"][: 1 + (number < PENDING)])
    return folder


@contextmanager
def running(path: Path, url: str, token: str) -> Iterator[None]:
    with subprocess.Popen(command(path), env=environment(url, token)) as bridge:
        try:
            yield
        finally:
            bridge.terminate()


def round_trip(agent: Agent, reviewer: Reviewer, subject: str) -> tuple[float, float]:
    """Seconds from a conflict to the inbox, and from the decision to the belief."""

    def in_inbox() -> Json | None:
        try:
            return reviewer.api.request("GET", f"/adjudications/{handle}")
        except NotFound:
            return None

    time.sleep(random.random())  # arrive anywhere in the bridge's cycle
    agent.learn(subject, "old", subject)
    queued = time.perf_counter()
    handle = agent.handle(subject)
    row = eventually(in_inbox)
    inbound = time.perf_counter() - queued
    time.sleep(random.random())
    reviewer.decide(row, "challenger")
    return inbound, seconds(lambda: eventually(lambda: agent.belief(subject) == subject))


def idle_share(bridge: MempillBridge, start_up: float) -> float:
    """Per cent of a core. The bridge is the only thread of this process that is awake."""
    with bridge:
        time.sleep(start_up)
        before = time.process_time()
        time.sleep(IDLE_SECONDS)
        return 100 * (time.process_time() - before) / IDLE_SECONDS


def measure(site: Site, title: str, fill: Callable[[Path], Path]) -> bool:
    """Print one layout's figures, and say whether they meet the targets."""
    tenant = site.tenant(undo=0)
    token = tenant.token("submit")
    reviewer = Reviewer(site.url, tenant.token("read", "decide", name="desk"))
    with TemporaryDirectory() as folder, reviewer.api:
        path = fill(Path(folder))

        def bridge() -> MempillBridge:
            return MempillBridge(path, url=site.url, token=token)

        def one_pass() -> float:
            once = bridge()
            with once.connection:
                return seconds(once.run_once)

        first_pass = one_pass()
        start_up = first_pass + 10  # a new bridge first goes over everything once
        idle = idle_share(bridge(), start_up)
        with running(path, site.url, token):
            agent = Agent(Path(folder), "0")
            time.sleep(start_up)
            trips = [round_trip(agent, reviewer, f"trip {number}") for number in range(ROUNDS)]
        backlog = reviewer.rows("pending")
        for row in backlog:
            reviewer.decide(row, "challenger")
        last_pass = one_pass()
        applied = sum(row["delivery"] == "applied" for row in reviewer.rows())

    print(f"{title}, {len(backlog):,} pending")
    print(f"  first pass           {first_pass:.1f} s")
    for label, times in zip(
        ("conflict to inbox", "decision to belief"), zip(*trips, strict=True), strict=True
    ):
        print(f"  {label:20} median {statistics.median(times):.2f} s, worst {max(times):.2f} s")
    print(f"  idle                 {idle:.1f}% of a core")
    print(f"  applying all of them {last_pass:.1f} s")
    slowest = max(map(max, trips))
    return slowest < LATENCY_TARGET and idle < IDLE_TARGET and applied == PENDING + ROUNDS


def main() -> None:
    with TemporaryDirectory() as data, Site(data) as site:
        site.start()
        met = [
            measure(site, "One file", one_file),
            measure(site, f"A folder of {FILES:,} files", many_files),
        ]
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
