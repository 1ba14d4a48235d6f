"""Verifying, exporting, searching and erasing in a history of a million decisions.

Run `python -m benchmarks.audit [DECISIONS]`, with DATABASE_URL set for PostgreSQL. It exits
non-zero if a target is missed.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.site import MANAGE, Site

SECONDS_TARGET = 60
MEBIBYTES_TARGET = 150
ROUNDS = 7

PAGES = (
    "",
    "cases/",
    "cases/?status=expired",
    "cases/?q=request-500",
    "adjudications/",
    "decisions/",
    "decisions/?tenant=acme&action=reject",
    "decisions/?actor=nobody",
    "decisions/?actor_type=imported",
    "decisions/?until=2020-01-01",
    "decisions/?q=item-500",
    "events/",
    "cases/501/",
)


def measure(site: Site, name: str, command: list[str], output: Path) -> bool:
    """Prints what one command took, and returns whether that is within the targets."""
    started = time.perf_counter()
    with output.open("wb") as out, (site.folder / "stderr").open("w+") as errors:
        process = subprocess.Popen(command, env=site.env, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{name} failed: {errors.read()}")
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{name:40} {wall:6.1f} s  {cpu:6.1f} s CPU  {mebibytes:4.0f} MiB", flush=True)
    return wall < SECONDS_TARGET and mebibytes < MEBIBYTES_TARGET


def time_the_admin(site: Site) -> None:
    site.run("make_auditor", "audrey")
    cookies = {"sessionid": site.run("session_of", "audrey")}
    with httpx.Client(base_url=f"{site.start().url}/admin/", cookies=cookies, timeout=60) as client:
        for page in PAGES:
            times = [client.get(page).raise_for_status().elapsed for _ in range(ROUNDS)]
            median = statistics.median(each.total_seconds() for each in times)
            print(f"{'/admin/' + page:48} {median * 1000:5.0f} ms", flush=True)
    site.stop()


def fill(count: int) -> None:
    from benchmarks import history  # needs Django, which only the site's process has set up

    history.fill(count)


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with TemporaryDirectory() as folder, Site(folder) as site:
        started = time.perf_counter()
        site.run(fill, count)
        print(f"{count:,} decisions, each on its own item: {time.perf_counter() - started:.0f} s")
        export, other = Path(folder, "audit.jsonl"), Path(folder, "output")
        targets = {
            "verify_audit": other,
            "export_audit acme": export,
            "export_audit acme --format csv": other,
        }
        met = [measure(site, name, [*MANAGE, *name.split()], to) for name, to in targets.items()]
        offline = [sys.executable, "-m", "reviewqueue_client", "verify", str(export)]
        measure(site, "reviewqueue-client verify", offline, other)
        time_the_admin(site)
        erase = "erase_content acme --id item-500 --no-input"
        measure(site, "erase_content, one item", [*MANAGE, *erase.split()], other)
    if not all(met):
        sys.exit(f"Missed the target of {SECONDS_TARGET} s and {MEBIBYTES_TARGET} MiB.")


if __name__ == "__main__":
    main()
