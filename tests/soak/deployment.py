"""The servers and their database, and the ways to kill them. Processes are found through /proc."""

import os
import pkgutil
import signal
import socket
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.operations.programs import Postgres
from tests.support.site import Site, eventually

METRICS_TOKEN = "for-the-soak"
PATIENCE = 120  # seconds for a process to come or go, on a machine that is short of cores


class Node(Site):
    def launch(self):
        """Two workers race in all: both on SQLite's one node, or one on each of PostgreSQL's."""
        self.workers = 1 if self.env["DATABASE_URL"] else 2
        return super().launch(self.workers)

    def wait(self):
        eventually(self._is_up, PATIENCE)

    def kill_tree(self):
        _kill_tree(self.process)

    def kill_parent(self):
        """Its workers must end by themselves."""
        orphans = _frozen_family(self.process)
        self.process.kill()
        self.process.wait()
        try:
            eventually(lambda: not any(map(_lives, orphans)), PATIENCE)
        finally:
            _kill(filter(_lives, orphans))

    def kill_worker(self, random):
        """Returns whether it was replaced: the server exits when one dies twice within seconds."""
        victim = random.choice(eventually(self._all_workers, PATIENCE))
        _kill([victim])
        eventually(lambda: not _lives(victim), PATIENCE)
        eventually(lambda: self.process.poll() is not None or self._all_workers(), PATIENCE)
        return self.process.poll() is None

    def inside(self, name, *args):
        """Call a function of `inside`, which only a process with Django set up can import."""
        return self.run(_call_inside, name, *args)

    def _all_workers(self):
        programs = {pid: _proc(pid, "cmdline") for pid in _children(self.process.pid)}
        workers = [pid for pid, line in programs.items() if line and "resource_tracker" not in line]
        return workers if len(workers) == self.workers else []


class Cluster(Postgres):
    def __init__(self, folder):
        super().__init__(folder)
        with Path(folder, "postgresql.conf").open("a") as settings:
            print("log_min_messages = panic", file=settings)

    def crash(self):
        _kill_tree(self.process)


@contextmanager
def deployed(folder, database, channels, *, with_lock):
    """Yields the nodes, migrated but not yet started, and their cluster if they have one."""
    env = {
        "DATABASE_URL": "",
        "REVIEWQUEUE_URL": "http://review.test",  # or each node would link to its own port
        "DJANGO_SETTINGS_MODULE": "reviewqueue.settings" if with_lock else "tests.soak.unlocked",
        "REVIEWQUEUE_DATA_DIR": str(folder / "node1" / "data"),
        "REVIEWQUEUE_LOG_LEVEL": "info",
        "REVIEWQUEUE_METRICS_TOKEN": METRICS_TOKEN,
        "REVIEWQUEUE_WEBHOOK_NETWORKS": "127.0.0.1",
        "REVIEWQUEUE_NOTIFY": channels,
        "no_proxy": "127.0.0.1",
    }
    with ExitStack() as stack:
        cluster = None
        if database == "postgres":
            cluster = Cluster(stack.enter_context(TemporaryDirectory()))
            stack.enter_context(_reserved(cluster.port))
            stack.callback(lambda: cluster.process and cluster.stop())
            cluster.start()
            env["DATABASE_URL"] = cluster.new_database()
        nodes = [stack.enter_context(Node(folder / "node1", **env))]
        if cluster:
            nodes.append(Node(folder / "node2", **env))
            stack.callback(nodes[1].stop)
        for node in nodes:
            stack.enter_context(_reserved(node.port))
        yield nodes, cluster


@contextmanager
def _reserved(port):
    """Keeps the system from giving a port to another program while its server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        yield


def _call_inside(name, *args):
    from django.db import connection

    try:
        return pkgutil.resolve_name(f"tests.soak.inside:{name}")(*args)
    finally:
        connection.close()  # or SQLite would never have to recover its log after a kill


def _kill_tree(process):
    children = _frozen_family(process)
    _kill([*children, process.pid])
    process.wait()
    eventually(lambda: not any(map(_lives, children)), PATIENCE)


def _frozen_family(process):
    """The children of a process, stopped first so that it starts no more."""
    assert process.poll() is None, f"{process.args} ended by itself"
    process.send_signal(signal.SIGSTOP)
    return _children(process.pid)


def _kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def _children(pid):
    return [int(child) for child in _proc(pid, f"task/{pid}/children").split()]


def _lives(pid):
    """A zombie whose last thread has ended holds no port and no lock."""
    status = _proc(pid, "status")
    return bool(status) and not ("State:\tZ" in status and "Threads:\t1\n" in status)


def _proc(pid, name):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""
