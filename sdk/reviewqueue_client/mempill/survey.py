"""The process that `files.survey` starts. It asks a file what mempill has no call for."""

import json
import sqlite3
import sys
from contextlib import closing
from typing import Any


def survey(uri: str, handles: list[str], lock_wait: float | None) -> dict[str, Any]:
    try:
        # Read-only mode would leave -wal and -shm files behind. Neither mode creates a database.
        with closing(sqlite3.connect(f"{uri}?mode=rw", uri=True)) as db:
            table = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'pending_adjudications'")
            if not table.fetchall():
                return {"fault": "not a mempill database", "answered": {}}
            if lock_wait is not None:
                db.execute(f"PRAGMA busy_timeout = {lock_wait * 1000:.0f}")
                db.execute("BEGIN IMMEDIATE")
                db.rollback()
            # An answered row stays in this table, with another status.
            rows = db.execute(
                "SELECT handle_id, status FROM pending_adjudications"
                " WHERE handle_id IN (SELECT value FROM json_each(?))",
                [json.dumps(handles)],
            )
            return {"fault": None, "answered": {key: status != "pending" for key, status in rows}}
    except sqlite3.Error as error:
        return {"fault": str(error), "answered": {}}


if __name__ == "__main__":
    json.dump([survey(*question) for question in json.load(sys.stdin)], sys.stdout)
