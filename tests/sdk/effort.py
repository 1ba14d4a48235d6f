"""What keeps these tests quick."""

import os

SHORTER_PAUSES = {
    "reviewqueue_client.bridging.TICK": 0.1,
    "reviewqueue_client.bridging._SHORTEST_PASS": 0.05,
    "reviewqueue_client.cases._OUTAGE_PAUSE": 0.05,
    "reviewqueue_client.mempill.bridge.TICK": 0.1,
    "reviewqueue_client.mempill.bridge._LAST_LOCK_WAIT": 0.5,
    "reviewqueue_client.reviewing._PAUSE": 0.05,
}


def effort(*, quick, full):
    """How many random rounds a test makes: a few for `make test`, and all of them in CI."""
    return full if os.environ.get("CI") == "true" else quick
