"""The insights page over a year of a million decisions, with a tenth as many items still waiting.

Run `python -m benchmarks.insights [DECISIONS]`, with DATABASE_URL set for PostgreSQL. It exits
non-zero if the target is missed.
"""

import statistics
import sys
import time
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from tests.support.site import Site

TARGET_MS = 200
ROUNDS = 15
RANGES = ("24h", "7d", "30d", "12m")


def timed(name: str, *arguments: Any) -> tuple[float, float]:
    """Wall and CPU seconds. It goes by name, because only the site's process has Django set up."""
    function = resolve_name(f"benchmarks.year:{name}")
    wall, cpu = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with TemporaryDirectory() as folder, Site(folder) as site:
        for label, *call in ((f"Making {count:,} decisions", "fill", count), ("Counting", "count")):
            wall, cpu = site.run(timed, *call)
            print(f"{label:28} {wall:6.1f} s   {cpu:6.1f} s CPU", flush=True)
        session = site.run("session_of", "vic")
        # The CPU time is the same view's, called in a process that can be timed.
        cpus = {
            span: statistics.median(
                site.run(timed, "view", span, session)[1] for _ in range(ROUNDS)
            )
            for span in RANGES
        }
        medians = []
        with httpx.Client(base_url=site.start().url, cookies={"sessionid": session}) as client:
            for span in RANGES:
                path = f"/t/acme/insights/?range={span}"
                times = [client.get(path).raise_for_status().elapsed for _ in range(ROUNDS)]
                medians.append(1000 * statistics.median(each.total_seconds() for each in times))
                print(f"{path:28} {medians[-1]:6.0f} ms  {1000 * cpus[span]:6.0f} ms CPU")
    if max(medians) >= TARGET_MS:
        sys.exit(f"Missed the target of {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
