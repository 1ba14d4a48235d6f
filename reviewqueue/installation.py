"""Where an installation keeps its data, as its environment describes it."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

SQLITE = "django.db.backends.sqlite3"
POSTGRESQL = "django.db.backends.postgresql"


def data_dir() -> Path:
    folder = os.environ.get("REVIEWQUEUE_DATA_DIR") or user_data_path("reviewqueue")
    return Path(folder).expanduser().absolute()


def key_file() -> Path:
    return data_dir() / "secret_key"


def secret_key() -> str:
    """The key, or "" before `create`, which Django refuses if anything needs one."""
    with suppress(FileNotFoundError):
        return os.environ.get("REVIEWQUEUE_SECRET_KEY") or key_file().read_text().strip()
    return ""


def sqlite_file() -> Path | None:
    config = _named_database()
    in_a_file = config["ENGINE"] == SQLITE and config["NAME"] != ":memory:"
    return Path(config["NAME"]).absolute() if in_a_file else None


def default_sqlite_file() -> Path:
    return data_dir() / "reviewqueue.sqlite3"


def database() -> dict[str, Any]:
    config = _named_database()
    return _postgresql(config) if config["ENGINE"] == POSTGRESQL else sqlite(sqlite_file())


def sqlite(file: Path | None) -> dict[str, Any]:
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING; Django itself asks for less
        raise ImproperlyConfigured(f"SQLite 3.35 or later is needed, not {sqlite3.sqlite_version}.")
    pragmas = [
        "journal_mode=WAL",
        "synchronous=FULL",
        "recursive_triggers=ON",  # or INSERT OR REPLACE slips past the ledger's delete trigger
        "secure_delete=ON",
    ]
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
    }
    # "rw" never creates the file, so a mistyped path fails instead of acting on nothing.
    name = f"{file.as_uri()}?mode=rw" if file else ":memory:"
    return {"ENGINE": SQLITE, "NAME": name, "OPTIONS": options, "CONN_MAX_AGE": None}


def create() -> None:
    """Make the secret key and the SQLite file if they are missing, for the owner's eyes only."""
    if not secret_key():
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linking a finished file means that servers starting together all read one whole key.
        with NamedTemporaryFile("w", dir=data_dir()) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(50), file=draft, flush=True)
            os.fsync(draft.fileno())
            key_file().hardlink_to(draft.name)
    if (file := sqlite_file()) and not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)


@contextmanager
def throwaway() -> Iterator[None]:
    """Point this process and its children at an empty folder, away from any real data."""
    with TemporaryDirectory(prefix="reviewqueue-demo-") as folder:
        for name in ("DATABASE_URL", "REVIEWQUEUE_URL", "REVIEWQUEUE_SECRET_KEY"):
            os.environ.pop(name, None)
        os.environ["REVIEWQUEUE_DATA_DIR"] = folder
        yield


def _postgresql(config: dict[str, Any]) -> dict[str, Any]:
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        raise ImproperlyConfigured("PostgreSQL needs: pip install 'reviewqueue[postgres]'")
    options = {
        # After each timeout the backend looks at why. The pool never backs off by itself, so the
        # first request after an outage connects.
        "pool": {"min_size": 1, "max_size": 12, "timeout": 0.5, "reconnect_timeout": 0},
        # A server that vanishes closes no connection.
        "connect_timeout": 3,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "tcp_user_timeout": 10_000,
        **config.get("OPTIONS", {}),
    }
    ours = {"ENGINE": "reviewqueue.postgresql", "OPTIONS": options, "CONN_HEALTH_CHECKS": True}
    return config | ours


def _named_database() -> dict[str, Any]:
    if not (url := os.environ.get("DATABASE_URL")):
        return {"ENGINE": SQLITE, "NAME": str(default_sqlite_file())}
    with suppress(ValueError):
        config = dict(dj_database_url.parse(url))
        if config["ENGINE"] in {SQLITE, POSTGRESQL}:
            return config
    raise ImproperlyConfigured("DATABASE_URL must be a sqlite:// or postgres:// URL.")
