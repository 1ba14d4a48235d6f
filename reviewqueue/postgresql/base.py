"""Django's backend, able to tell a pool that is busy from a server that is down."""

import time
from typing import Any

from django.db.backends.postgresql import base
from psycopg import connect
from psycopg_pool import PoolTimeout

PATIENCE = 20  # seconds with a busy pool, as long as a SQLite writer waits


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline, failures = time.monotonic() + PATIENCE, self._failures()
        while True:
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
            # After a restart every idle connection is dead, and the pool finds out one at a time.
            self._pool.check()
            if self._failures() > failures:
                connect(**conn_params).close()  # raises the reason, which the pool keeps to itself

    @property
    def _pool(self) -> Any:
        return self.pool  # type: ignore[attr-defined]

    def _failures(self) -> int:
        return int(self._pool.get_stats().get("connections_errors", 0)) if self._pool else 0
