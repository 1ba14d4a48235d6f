"""Each call of the Python client, its start-up, and a pass of the director-ai bridge."""

import argparse
import asyncio
import inspect
import itertools
import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import director_ai

from benchmarks import driving, measuring
from benchmarks.pages import MEGABYTE_OF_TEXT
from reviewqueue_client import AsyncHumanReviewQueue, HumanReviewQueue, pending_banner
from reviewqueue_client.connection import Connection
from tests.sdk import samples
from tests.sdk.proxy import Proxy
from tests.support.site import SiteTenant

ROUNDS = 5
FEW_ROUNDS = 3
LISTED = 2000
IN_THE_FILE = (10, 1000)
COMMAND = [sys.executable, "-m", "reviewqueue_client"]


@dataclass(frozen=True)
class Cost:
    """Medians, in milliseconds. `cpu` is the client's alone, so a busy machine moves it least."""

    clock: float
    cpu: float


Row = tuple[str, list[Cost], int]  # the work; blocking and, if there is one, asyncio; requests
# What to time, and what makes its argument beforehand.
Work = tuple[Callable[[Any], object], Callable[[], object]]


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.client", description=__doc__).parse_args()
    with driving.serving() as site, Proxy(site.url) as counter:
        rows = [*_calls(site.tenant(), counter), *_start_up()]
        for size in IN_THE_FILE:
            rows += _passes(site.tenant(), counter, size)
    heading = ["Work", "Requests", "Time", "Client CPU", "asyncio: time", "asyncio: CPU"]
    measuring.print_table(heading, [_cells(*row) for row in rows])


def _cells(name: str, costs: list[Cost], requests: int) -> list[str]:
    figures = [f"{each:,.1f} ms" for cost in costs for each in (cost.clock, cost.cpu)]
    return [name, str(requests), *figures, "", ""][:6]


def _calls(tenant: SiteTenant, counter: Proxy) -> Iterator[Row]:
    url, token = tenant.site.url, tenant.token("submit", "read", "decide")
    with Connection(url, token) as api:
        for _ in range(LISTED // measuring.BATCH):
            api.request("POST", "/cases/batch", json={"items": [samples.CASE] * measuring.BATCH})
    with (
        asyncio.Runner() as loop,
        HumanReviewQueue(url, token) as blocking,
        HumanReviewQueue(counter.url, token) as counted,
    ):
        awaiting = AsyncHumanReviewQueue(url, token)

        def finish(call: Callable[..., object], queue: object, argument: object) -> object:
            result = call(queue, argument)
            return loop.run(result) if inspect.iscoroutine(result) else result

        for name, (call, prepare) in _operations(blocking).items():
            rounds = FEW_ROUNDS if "1 MB" in name or "2,000" in name else ROUNDS
            requests = _requests(counter, (partial(call, counted), prepare))
            ways = (partial(finish, call, queue) for queue in (blocking, awaiting))
            yield name, [_cost((way, prepare), rounds) for way in ways], requests
        loop.run(awaiting.close())
    banner = (lambda at: pending_banner(at, token), lambda: url)
    yield "pending_banner", [_cost(banner)], _requests(counter, (banner[0], lambda: counter.url))


def _operations(own: HumanReviewQueue) -> dict[str, tuple[Callable[..., object], Any]]:
    """Each is called with a queue, and with the id of a case in the state that it needs."""
    small, large = samples.CASE, samples.CASE | {"candidate_text": MEGABYTE_OF_TEXT}
    by, numbers = {"reviewer_id": "ana"}, itertools.count()

    def case(action: str = "", fields: dict[str, Any] = small) -> str:
        case_id = own.enqueue_case(**fields, case_id=f"case-{next(numbers)}").case_id
        return own.decide(case_id, action=action, **by).case_id if action else case_id

    def nothing() -> None:
        pass

    def release(queue: Any, case_id: str) -> object:
        return queue.release(case_id, release_id="r", **by)

    return {
        f"list_cases, {LISTED:,}": (lambda q, _: q.list_cases(limit=LISTED), nothing),
        "list_cases, 50": (lambda q, _: q.list_cases(limit=50), nothing),
        "enqueue_case": (lambda q, _: q.enqueue_case(**small), nothing),
        "enqueue_case, 1 MB": (lambda q, _: q.enqueue_case(**large), nothing),
        "enqueue_correction_proposal": (
            lambda q, proposal: q.enqueue_correction_proposal(proposal),
            samples.proposal,
        ),
        "get_case": (lambda q, it: q.get_case(it), case),
        "candidate_text": (lambda q, it: q.candidate_text(it), case),
        "candidate_text, 1 MB": (lambda q, it: q.candidate_text(it), partial(case, "", large)),
        "decide": (lambda q, it: q.decide(it, action="approve", **by), case),
        "wait, on a decided case": (lambda q, it: q.wait(it), partial(case, "reject")),
        "decisions": (lambda q, it: q.decisions(it), partial(case, "reject")),
        "retry_payload": (lambda q, it: q.retry_payload(it), partial(case, "request_retry")),
        "release": (release, partial(case, "approve")),
        "release, 1 MB": (release, partial(case, "approve", large)),
        "withdraw": (lambda q, it: q.withdraw(it), case),
        "review, of an approved case": (
            lambda q, it: q.review(**small, case_id=it),
            partial(case, "approve"),
        ),
        "review, of an approved case of 1 MB": (
            lambda q, it: q.review(**large, case_id=it),
            partial(case, "approve", large),
        ),
        "review_proposal, timing out at once": (
            lambda q, proposal: q.review_proposal(proposal, timeout=0),
            samples.proposal,
        ),
    }


def _start_up() -> Iterator[Row]:
    programs = {
        "Python itself": [sys.executable, "-c", "pass"],
        "import reviewqueue_client": [sys.executable, "-c", "import reviewqueue_client"],
        "reviewqueue-client --help": [*COMMAND, "--help"],
    }
    for name, arguments in programs.items():
        yield name, [_cost((_run, arguments.copy), FEW_ROUNDS)], 0


def _passes(tenant: SiteTenant, counter: Proxy, size: int) -> Iterator[Row]:
    """Each is run once, since it changes the file, and through the proxy that counts."""
    token = tenant.token("submit")
    with (
        TemporaryDirectory() as folder,
        HumanReviewQueue(tenant.site.url, tenant.token("decide", name="desk")) as desk,
    ):
        file = Path(folder, "review.db")
        _fill(file, size)
        arguments = [*COMMAND, "bridge", "director-ai", str(file), "--once"]
        bridge = partial(_run, REVIEWQUEUE_URL=counter.url, REVIEWQUEUE_TOKEN=token)

        def once(what: str) -> Row:
            counter.seen.clear()
            cost = _cost((bridge, arguments.copy), 1)
            return f"director-ai --once, {size:,} cases: {what}", [cost], len(counter.seen)

        yield once("all new")
        yield once("nothing new")
        for case in desk.list_cases(limit=size // 5):
            desk.decide(case.case_id, reviewer_id="ana", action="approve")
        yield once("a fifth approved")


def _fill(file: Path, size: int) -> None:
    with closing(director_ai.HumanReviewQueue()) as queue, closing(sqlite3.connect(file)) as copy:
        for number in range(size):
            queue.enqueue_case(candidate_text=measuring.text(number), evidence_refs=["kb://1"])
        queue._conn.backup(copy)  # built in memory, to save a commit to disk for each case


def _run(arguments: list[str], **variables: str) -> None:
    subprocess.run(arguments, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)


def _cost(work: Work, rounds: int = ROUNDS) -> Cost:
    call, prepare = work
    clock, cpu = [], []
    for _ in range(rounds):
        timed, before = partial(call, prepare()), _cpu_seconds()
        clock.append(measuring.seconds(timed) * 1000)
        cpu.append((_cpu_seconds() - before) * 1000)
    return Cost(statistics.median(clock), statistics.median(cpu))


def _requests(counter: Proxy, work: Work) -> int:
    counter.seen.clear()
    _cost(work, 1)
    return len(counter.seen)


def _cpu_seconds() -> float:
    """Of this thread and of the commands that it has run: not of the server, nor of the proxy."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + commands.ru_utime + commands.ru_stime


if __name__ == "__main__":
    main()
