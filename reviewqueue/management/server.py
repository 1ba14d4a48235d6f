"""The production web server."""

import ctypes
import gc
import multiprocessing
import os
import platform
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connection
from django.template.loader import get_template
from django.urls import get_resolver
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer, WorkerProcess

from reviewqueue import logs

# Started on demand. Nearly all are for programs that wait, for a decision or for their turn.
THREADS = 1024
OPEN_FILES = 8192  # a thread holds a socket and SQLite's files, and 1,024 is a common default
M_ARENA_MAX = -8  # from malloc.h

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # noqa: S104 (each with its loopback)


class _Server(MPServer):
    """Forks its first workers from this process, so that all share one copy of the code."""

    then: Callable[[], None]

    def startup(self, *args: Any, **kwargs: Any) -> None:
        # Only these: once `then` has started threads and opened the database, no fork is safe.
        WorkerProcess._spawn_method = "fork" if sys.platform == "linux" else "spawn"
        super().startup(*args, **kwargs)  # type: ignore[no-untyped-call]
        WorkerProcess._spawn_method = "spawn"
        self.then()


def run(host: str, port: int, workers: int, *, then: Callable[[], None]) -> None:
    """Serve until a signal. This process must start no thread and ask no query before `then`."""
    _allow_more_files()
    _prepare()
    server = _Server(
        "reviewqueue.management.server:load",
        factory=True,
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=THREADS,
        backpressure=4096,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_dictconfig=deepcopy(settings.LOGGING),
        log_level=LogLevels.error,
    )
    server.then = then
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]
    server.serve()


def address_of(host: str, port: int) -> str:
    """The IP address to listen on, once sure that the port is free.

    The server binds with SO_REUSEPORT, so it would otherwise share a port in use and say nothing.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as probe:
        return str(probe.getsockname()[0])


def once_listening(address: str, port: int, then: Callable[[], None]) -> None:
    """The port opens only once a worker process is running."""

    def watch() -> None:
        while True:
            with suppress(OSError):
                socket.create_connection((EVERY_ADDRESS.get(address, address), port)).close()
                break
            time.sleep(0.02)
        then()

    threading.Thread(target=watch, daemon=True).start()


def load() -> Any:
    """The application, as a worker process loads it."""
    logs.take_the_uncaught()  # a worker that was started anew has inherited nothing
    application = _prepare()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _end_long_polls_on_a_signal()
    return application


@cache
def _prepare() -> Any:
    """Load now what someone's first request would otherwise wait for."""
    from reviewqueue.wsgi import application  # importing it starts Django

    get_resolver().check()  # imports every view
    for name in ("review/page.html", "inbox/page.html"):
        get_template(name)
    _tune_the_interpreter()
    return application


def _allow_more_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _tune_the_interpreter() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # it would keep a heap for each thread
    gc.collect()
    gc.freeze()  # what is loaded by now stays, so no collection need walk it, or copy its pages
    gc.set_threshold(10_000, 0, 0)  # a batch makes that many objects, and then frees them all
    # A thread with the write lock gives up the interpreter at each query. By default it would wait
    # 5 ms to get it back from any busy thread, with every other writer waiting behind it.
    sys.setswitchinterval(0.0002)


def _end_long_polls_on_a_signal() -> None:
    """The server sets its own handlers after `load`, but Python also reports signals here."""
    from reviewqueue.api import waiting

    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach())

    def listen() -> None:
        while heard.recv(1)[0] not in {signal.SIGINT, signal.SIGTERM}:
            pass
        waiting.stop()

    threading.Thread(target=listen, daemon=True).start()


def _end_with_parent() -> None:
    """After `kill -9`, an orphan would go on answering with no background work behind it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
