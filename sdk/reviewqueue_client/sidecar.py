"""What a bridge keeps beside an engine's file: a lock, and its notes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import filelock

from reviewqueue_client.errors import BridgeError

SUFFIX = ".reviewqueue"


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only bridge of an engine's file. The system frees the lock of a killed process."""
    path = path.resolve()
    lock = filelock.FileLock(f"{path}{SUFFIX}-lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BridgeError(f"another bridge is already running on {path}") from None
    except OSError as error:
        raise BridgeError(f"cannot write beside {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


class Sidecar:
    """A bridge's durable notes on one engine file, kept beside it as FILE.reviewqueue.

    `source` is the name by which the server knows the file, since a path may name a patient.
    Each write is atomic and on disk when it returns. No descriptor is held between calls.
    """

    def __init__(self, path: Path, source_if_new: str | None = None) -> None:
        self.path = Path(f"{path.resolve()}{SUFFIX}")
        # Notes may name a patient. If this fails, so does opening, which says why.
        with suppress(OSError):
            if not self.path.exists():
                self.path.touch(mode=0o600)
        with self._transaction() as db:
            db.execute("BEGIN")
            db.execute("CREATE TABLE IF NOT EXISTS source (id TEXT NOT NULL)")
            db.execute("CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT)")
            row = db.execute("SELECT id FROM source").fetchone()
            self.is_new = row is None
            if self.is_new:
                row = (source_if_new or uuid4().hex,)
                db.execute("INSERT INTO source VALUES (?)", row)
        self.source: str = row[0]

    def read(self) -> dict[str, Any]:
        with self._transaction() as db:
            return {key: json.loads(value) for key, value in db.execute("SELECT * FROM notes")}

    def write(self, notes: Mapping[str, Any] | None = None, *, forget: Iterable[str] = ()) -> None:
        """Set some notes, to any JSON values, and drop others."""
        rows = [(key, json.dumps(value)) for key, value in (notes or {}).items()]
        keys = [(key,) for key in forget]
        if rows or keys:
            with self._transaction() as db:
                db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)
                db.executemany("DELETE FROM notes WHERE key = ?", keys)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise BridgeError(f"cannot use {self.path}: {error}") from None
