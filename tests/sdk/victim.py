"""Bridges to be killed, each forked from a process that has done the imports but no work."""

import multiprocessing
from contextlib import contextmanager

import pytest

from tests.sdk.pauses import SHORTER_PAUSES

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        "director_ai.core.runtime.human_review",
        "httpcore",
        "mempill",
        "pytest",  # each process imports the main module again
        "reviewqueue_client.cli",
    ]
)


@contextmanager
def running(bridge_class, path, url, token):
    """Run a bridge in a process of its own, and end it with kill -9."""
    process = _processes.Process(target=_run, args=[bridge_class, path, url, token])
    process.start()
    try:
        yield
        assert process.is_alive()
    finally:
        process.kill()
        process.join()


def _run(bridge_class, path, url, token):
    for name, seconds in SHORTER_PAUSES.items():
        pytest.MonkeyPatch().setattr(name, seconds)
    bridge_class(path, url=url, token=token).run()
