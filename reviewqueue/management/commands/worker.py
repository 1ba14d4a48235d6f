import signal
import threading
from typing import Any

from reviewqueue.management import jobs
from reviewqueue.management.base import DataCommand


class Command(DataCommand):
    help = "Do the background work alone, beside a WSGI server of your own. `serve` includes it."

    def handle(self, *args: Any, **options: Any) -> None:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        with jobs.running():
            self.stdout.write(f"Working on: {', '.join(job.name for job in jobs.JOBS)}.")
            self.stdout.flush()
            stop.wait()
