"""Kill a busy server again and again, then check the seven guarantees."""

import pickle
import secrets
import shutil
import signal
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.soak.running import soak


def main():
    parser = ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="on each database (default: 100)")
    parser.add_argument(
        "--seed",
        type=int,
        default=secrets.randbelow(10**6),
        help="repeats the faults, though not who wins each race",
    )
    parser.add_argument("--database", choices=["sqlite", "postgres", "both"], default="both")
    parser.add_argument(
        "--without-lock", action="store_true", help="remove the tenant's lock: the run must fail"
    )
    options = parser.parse_args()
    if options.kills < 1:
        parser.error("--kills must be at least 1")
    databases = ["sqlite", "postgres"] if options.database == "both" else [options.database]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        passed = [run(database, options) for database in databases]
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        sys.exit(f"This run {missing}.")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0 if all(passed) else 1)


def run(database, options):
    """The folder is kept if anything goes wrong."""
    folder, began = Path(mkdtemp(prefix="reviewqueue-soak-")), time.monotonic()
    print(f"== {database}, {options.kills} kills, seed {options.seed}, in {folder}", flush=True)
    report = soak(
        folder, database, kills=options.kills, seed=options.seed, with_lock=not options.without_lock
    )
    print(f"{report}\nThat took {time.monotonic() - began:.0f} s.\n", flush=True)
    if report.problems:
        (folder / "evidence.pickle").write_bytes(pickle.dumps((report.journal, report.state)))
        print(f"The logs, the journal and the final state are in {folder}.\n")
    else:
        shutil.rmtree(folder)
    return not report.problems


if __name__ == "__main__":
    main()
