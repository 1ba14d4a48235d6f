"""Someone on the other side of the manual's programs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

PENDING = {"status": "pending"}


@contextmanager
def saying_yes(tenant):
    """Approves each case, and takes each challenger, that is pending meanwhile."""
    stop = threading.Event()

    def review(api):
        while not stop.wait(0.05):
            for case in api.get("/cases", params=PENDING).json()["items"]:
                _decide(api, f"/cases/{case['case_id']}", case, "approve")
            for row in api.get("/adjudications", params=PENDING).json()["items"]:
                _decide(api, f"/adjudications/{row['handle_id']}", row, "challenger")

    with tenant.api("decide", name="desk") as api, ThreadPoolExecutor() as pool:
        reviewing = pool.submit(review, api)
        try:
            yield
        finally:
            stop.set()
            reviewing.result()


def _decide(api, path, seen, action):
    decision = {"reviewer_id": "ana", "action": action, "version": seen["version"]}
    api.post(f"{path}/decisions", json=decision).raise_for_status()
