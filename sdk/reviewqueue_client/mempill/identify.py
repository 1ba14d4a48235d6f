"""The process that `files.identify` starts: file URIs in, a fault or null for each out."""

import json
import sqlite3
import sys
from contextlib import closing


def fault(uri: str) -> str | None:
    try:
        # Read-only mode would leave -wal and -shm files behind. Neither mode creates a database.
        with closing(sqlite3.connect(f"{uri}?mode=rw", uri=True)) as db:
            found = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'pending_adjudications'")
            return None if found.fetchone() else "not a mempill database"
    except sqlite3.Error as error:
        return str(error)


if __name__ == "__main__":
    json.dump([fault(uri) for uri in json.load(sys.stdin)], sys.stdout)
