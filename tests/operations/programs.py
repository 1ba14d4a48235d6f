"""Other people's programs, run on loopback for one test."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from tests.docs import manual
from tests.support.site import eventually, free_port

# Debian keeps these off an ordinary user's PATH.
FOLDERS = [*os.get_exec_path(), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]


def program(name):
    path = shutil.which(name, path=os.pathsep.join(FOLDERS))
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs {name}")
    return path


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


class Postgres:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "-N"]
        assert self._run("initdb", *options).wait() == 0

    def start(self):
        self.process = self._run("postgres", f"--port={self.port}", "-h127.0.0.1", "-k", "", "-F")
        eventually(self._is_up)

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # drops its clients
        self.process.wait()

    def new_database(self):
        name = f"d{uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        command = [program(name), "-D", self.folder, *arguments]
        return subprocess.Popen(command, user=self.user, cwd="/", stdout=subprocess.DEVNULL)

    def _is_up(self):
        assert self.process.poll() is None
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True


def start_nginx(folder, port, upstream_port):
    """With the manual's own configuration, and a certificate in `folder`."""
    subprocess.run(
        [
            *(program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=localhost"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"),
        ],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    server = (
        manual.find("deploy.md", "proxy_pass")
        .code.replace(":8000", f":{upstream_port}")
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("/etc/ssl/reviewqueue", str(folder))
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    config = folder / "nginx.conf"
    config.write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ {scratch} {server} }}"
    )
    process = subprocess.Popen([program("nginx"), "-p", folder, "-c", config, "-e", "stderr"])
    eventually(lambda: process.poll() is not None or listening(port))
    assert process.poll() is None
    return process
