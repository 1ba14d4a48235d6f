"""A real `serve`, with a database of its own.

That is SQLite, unless DATABASE_URL names a PostgreSQL server to make a database on.
"""

import json
import multiprocessing
import os
import pkgutil
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
import psycopg

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
NO_TLS = {"verify": False}  # or each client loads every trusted certificate
_named = os.environ.get("DATABASE_URL", "")
POSTGRES_URL = _named if _named.startswith("postgres") else ""


def eventually(check, seconds=30):
    """Returns the first true result."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Site:
    """Entering makes the database, unless given a DATABASE_URL ("" for SQLite)."""

    _migrated = b""  # the first SQLite site's empty database, which saves each later one seconds

    def __init__(self, folder, *, host="127.0.0.1", **env):
        self.folder = Path(folder)
        self.data_dir, self.log = self.folder / "data", self.folder / "server.log"
        self.host, self.port = host, free_port()
        self.url = f"http://{host}:{self.port}"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("REVIEWQUEUE_", "DATABASE_URL"))
        }
        self.env |= {
            "DJANGO_SETTINGS_MODULE": "reviewqueue.settings",
            "REVIEWQUEUE_DATA_DIR": str(self.data_dir),
            **env,
        }
        self.process = None
        makes_one = POSTGRES_URL and "DATABASE_URL" not in env
        self._database = f"reviewqueue_{uuid4().hex}" if makes_one else None

    def __enter__(self):
        if self._database:
            _on_postgres(f"CREATE DATABASE {self._database}")
            url = urlsplit(POSTGRES_URL)._replace(path=f"/{self._database}")
            self.env["DATABASE_URL"] = url.geturl()
        self._shell = self.new_shell()
        in_the_usual_file = not self.env.get("DATABASE_URL")
        file = self.data_dir / "reviewqueue.sqlite3"
        is_new = in_the_usual_file and not file.exists()
        if is_new and Site._migrated:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(mode=0o600)
            file.write_bytes(Site._migrated)
        self.run("migrate")
        if is_new and not Site._migrated:
            with closing(sqlite3.connect(file)) as database:
                Site._migrated = database.serialize()
        return self

    def __exit__(self, *_):
        self.stop()
        self._shell.shutdown()
        if self._database:
            _on_postgres(f"DROP DATABASE {self._database} WITH (FORCE)")

    def start(self, workers=1):
        return self.launch(workers).wait()

    def launch(self, workers=1):
        self.folder.mkdir(exist_ok=True)
        with self.log.open("a") as log:
            command = [
                *MANAGE,
                "serve",
                f"--host={self.host}",
                f"--port={self.port}",
                f"--workers={workers}",
            ]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        return self

    def wait(self):
        eventually(self._is_up, 60)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def kill(self):
        """kill -9, then wait until nothing answers."""
        self.process.kill()
        self.process.wait()
        eventually(lambda: not self._answers())

    def records(self):
        """What the server has logged."""
        lines = self.log.read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def command(self, *arguments, stdin=""):
        return subprocess.run(
            [*MANAGE, *map(str, arguments)],
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def new_shell(self):
        """Another process with Django set up on this site's database."""
        spawn = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(1, spawn, initializer=_set_up, initargs=(self.env,))

    def run(self, function, *args, **kwargs):
        """Call a module-level function, or one named in `inside`, on this site's database."""
        return self._shell.submit(_call, function, *args, **kwargs).result()

    def tenant(self, slug=None, **policy):
        slug = slug or f"t{uuid4().hex[:10]}"
        self.run("make_tenant", slug, **policy)
        return SiteTenant(self, slug, policy.get("public_id", slug))

    def token(self, tenants, *scopes, name="default"):
        return self.run("make_token", [tenant.slug for tenant in tenants], scopes, name)

    def api(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, **NO_TLS)

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        return self._answers()

    def _answers(self):
        try:
            with socket.create_connection((self.host, self.port)):
                return httpx.get(f"{self.url}/healthz", timeout=30, **NO_TLS).is_success
        except (OSError, httpx.TransportError):
            return False


@dataclass
class SiteTenant:
    site: Site
    slug: str
    id: str

    @property
    def url(self):
        return f"{self.site.url}/t/{self.slug}/"

    def token(self, *scopes, name="default"):
        return self.site.token([self], *scopes, name=name)

    def api(self, *scopes, name="default"):
        return self.site.api(self.token(*scopes, name=name))

    def session(self, username, role="reviewer"):
        """Adds a member, and returns their session cookie."""
        self.site.run("make_member", self.slug, username, role)
        return self.site.run("session_of", username)


def _on_postgres(statement):
    with psycopg.connect(POSTGRES_URL, autocommit=True) as connection:
        connection.execute(statement)


def _set_up(env):
    os.environ.clear()
    os.environ.update(env)
    import django

    from reviewqueue import installation

    installation.create()
    django.setup()


def _call(function, /, *args, **kwargs):
    if isinstance(function, str):
        function = pkgutil.resolve_name(f"tests.support.inside:{function}")
    return function(*args, **kwargs)
