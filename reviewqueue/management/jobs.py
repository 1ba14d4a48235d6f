"""The background work. Any number of processes may run it at once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from django.db import close_old_connections, connection

from reviewqueue import logs
from reviewqueue.domain import expiry, health, searching, voting
from reviewqueue.domain.audit import erasing, scrubbing, verifying
from reviewqueue.domain.insights import rolling
from reviewqueue.domain.isolation import IsolatedRound, Round
from reviewqueue.domain.notifications.notifying import Notifier
from reviewqueue.domain.webhooks import sending
from reviewqueue.domain.webhooks.dispatching import Dispatcher
from reviewqueue.management import exclusion

logger = logging.getLogger(__name__)

AFTER_A_FAILURE = 2.0
TO_FINISH = 0.5  # at shutdown; a job that is cut short just rolls its batch back


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[Round], object]  # returns something true while there may be more to do
    every: float
    alone: bool = False  # for work done before a lock is taken, which every node would repeat


def _across_tenants(run: Callable[[], object]) -> Callable[[Round], object]:
    return lambda _: run()


JOBS = (
    # A trickle of votes gathers for a moment, since each batch costs reviewers a turn at the lock.
    Job(health.VITAL_JOB, lambda tenants: voting.commit_due(tenants) >= voting.BATCH, 0.1),
    Job("sweep", lambda tenants: expiry.sweep(tenants=tenants), 1),
    Job("search", searching.catch_up_between_floods, 0.5, alone=True),
    Job("retention", erasing.apply_retention, 30),
    Job("verify", verifying.run_requested, 1, alone=True),
    Job("notifications", Notifier().run, 10, alone=True),
    Job("insights", rolling.catch_up, 2, alone=True),
    # These take no tenant's lock, and each webhook has a sender of its own.
    Job("webhooks", _across_tenants(Dispatcher().run), 0.25),
    Job("outbox", _across_tenants(sending.prune), 600),
    Job("scrub", _across_tenants(scrubbing.scrub_when_due), 10),
)


@contextmanager
def running() -> Iterator[None]:
    """Run each job in a thread of its own, so that a long sweep delays no vote."""
    if health.key_differs():
        logger.warning(
            "The secret key is not the one that this database was last served with. Sessions, "
            "authenticators and webhooks need the same key on every node and after a restore."
        )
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
        deadline = time.monotonic() + TO_FINISH
        for thread in threads:
            thread.join(deadline - time.monotonic())


class Runner:
    """One job on this node, and what it remembers from round to round."""

    def __init__(self, job: Job) -> None:
        self.job, self.tenants, self.next_beat = job, IsolatedRound(job.name), 0.0

    def run_once(self) -> float:
        """Returns how long to pause."""
        job = self.job
        self.tenants.begin_again()
        try:
            with exclusion.if_free(job.name) if job.alone else nullcontext(True) as free:
                more = free and job.run(self.tenants)
            if free:
                self._beat()
            return 0 if more else job.every
        except Exception as error:
            if logs.is_outage(error):
                logs.outage(error, job=job.name)
            else:
                logger.exception("The %s job failed, and will be tried again.", job.name)
        return max(job.every, AFTER_A_FAILURE)

    def _beat(self) -> None:
        name = self.job.name
        if time.monotonic() >= self.next_beat and health.succeeded(name, self.tenants.failing):
            health.beat(name)
            self.next_beat = time.monotonic() + health.BEAT_EVERY.total_seconds()


def _repeat(job: Job, stop: threading.Event) -> None:
    runner, pause = Runner(job), 0.0
    while not stop.wait(pause):
        pause = runner.run_once()
        close_old_connections()
    connection.close()
