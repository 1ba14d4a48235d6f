"""The background work. Any number of processes may run it at once."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import close_old_connections, connection

from reviewqueue.domain import erasing, expiry, scrubbing, searching, verifying, voting

logger = logging.getLogger(__name__)

AFTER_A_FAILURE = 2.0


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[], object]  # returns something true while there may be more to do
    every: float


JOBS = (
    Job("votes", voting.commit_due, 0.1),
    Job("sweep", expiry.sweep, 1),
    Job("search", searching.catch_up, 0.5),
    Job("retention", erasing.apply_retention, 30),
    Job("scrub", scrubbing.scrub_when_due, 10),
    Job("verify", verifying.run_requested, 1),
)


@contextmanager
def running() -> Iterator[None]:
    """Run each job in a thread of its own, so that a long sweep delays no vote."""
    stop = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(job, stop), name=job.name, daemon=True)
        for job in JOBS
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(timeout=0.2)  # one that is cut short just rolls its batch back


def _repeat(job: Job, stop: threading.Event) -> None:
    pause = 0.0
    while not stop.wait(pause):
        try:
            pause = 0 if job.run() else job.every
        except Exception:
            logger.exception("The %s job failed, and will be tried again.", job.name)
            pause = max(job.every, AFTER_A_FAILURE)
        close_old_connections()
    connection.close()
