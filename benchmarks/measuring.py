"""What every benchmark uses, for either product: texts, a lean HTTP client, clocks and memory."""

import http.client
import json
import random
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

HOST = "127.0.0.1"
BATCH = 500
PAGE = 50
REVIEWERS = 8
PHASE_SECONDS = 20
IDLE_SECONDS = 10
NEEDLE = "zanzibar"  # in one text of a hundred
WORDS = (  # noqa: SIM905
    "model answer claims invoice customer refund policy contract total shipped "
    "account source conflict evidence quarter revenue approved pending the of and"
).split()

# Resolves just after the first frame that shows another candidate, with the time since the key.
_UNTIL_PAINTED = """selector => { window.painted = new Promise(resolve => {
  const text = () => document.querySelector(selector)?.textContent;
  const before = text();
  let pressed;
  addEventListener("keydown", event => pressed = event.timeStamp, true);
  const look = () => text() && text() !== before
    ? setTimeout(() => resolve(performance.now() - pressed)) : requestAnimationFrame(look);
  look();
}) }"""


def text(number: int) -> str:
    """A repeatable candidate of 600 characters."""
    words = random.Random(number).choices(WORDS, k=120)
    if number % 100 == 0:
        words[40] = NEEDLE
    return f"Candidate {number}: {' '.join(words)}"[:600]


class Http:
    """One connection, kept open where the server allows it."""

    def __init__(self, port: int, headers: dict[str, str]) -> None:
        self.connection = http.client.HTTPConnection(HOST, port, timeout=900)
        self.headers, self.used = headers, time.monotonic()

    def open(
        self, path: str, body: str | bytes | None = None, **headers: str
    ) -> http.client.HTTPResponse:
        headers = {"Content-Type": "application/json"} | self.headers | headers
        if time.monotonic() - self.used > IDLE_SECONDS:
            self.connection.close()  # the server may have
        self.used = time.monotonic()
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        response = self.connection.getresponse()
        if response.status >= 300:
            raise RuntimeError(f"{response.status} from {path}: {response.read()[:300]!r}")
        return response

    def send(self, path: str, body: str | bytes | None = None, **headers: str) -> bytes:
        return self.open(path, body, **headers).read()

    def json(self, path: str, body: Any = None) -> Any:
        return json.loads(self.send(path, None if body is None else json.dumps(body)) or "null")


def timings(operation: Callable[[], object], count: int, warm_up: int = 3) -> list[float]:
    """Milliseconds for each of `count` calls, or as many as fit in a phase."""
    for _ in range(warm_up):
        operation()
    taken: list[float] = []
    deadline = time.perf_counter() + PHASE_SECONDS
    while len(taken) < count and (started := time.perf_counter()) < deadline:
        operation()
        taken.append((time.perf_counter() - started) * 1000)
    return taken


def median(operation: Callable[[], object], count: int = 40, warm_up: int = 3) -> float:
    return statistics.median(timings(operation, count, warm_up))


def percentile(values: Sequence[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


def seconds(operation: Callable[[], object]) -> float:
    started = time.perf_counter()
    operation()
    return time.perf_counter() - started


def memory(pid: int) -> float:
    """The PSS of a process and all its descendants, in MiB. Linux only."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    own = int(rollup.partition("Pss:")[2].split()[0]) / 1024
    listed = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    return own + sum(memory(int(child)) for child in listed.split())


@contextmanager
def chromium() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            # Nothing but the server under test can be reached.
            args=[f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"],
        )
        yield browser.new_page(viewport={"width": 1440, "height": 900})


def key_to_paint(page: Page, selector: str, key: str, prepare: Callable[[], object]) -> float:
    """The median, with a pause between items as a person would leave."""
    taken = []
    for _ in range(23):
        page.wait_for_selector(selector, timeout=120_000)
        page.wait_for_timeout(400)
        prepare()
        page.evaluate(_UNTIL_PAINTED, selector)
        page.keyboard.press(key)
        taken.append(page.evaluate("window.painted"))
    return statistics.median(taken[3:])


def progress(name: str, value: float) -> float:
    print(f"  {name}: {value:,.1f}", file=sys.stderr, flush=True)
    return value


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()
