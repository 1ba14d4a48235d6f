"""Logs: one JSON object a line, which cannot quote a secret or a tenant's text."""

import json
import logging
import secrets
import sqlite3
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from django.core.exceptions import DisallowedHost, ImproperlyConfigured
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest

OUTAGES = (InterfaceError, OperationalError)
# PostgreSQL's codes for a deadlock, a value too large, a lock that is held and a slow statement.
NOT_OUTAGES = ("40", "54", "55P03", "57014")
ABOUT_THE_SYSTEM = (DisallowedHost, ImproperlyConfigured, OSError, *OUTAGES)

logger = logging.getLogger(__name__)
_current: ContextVar[tuple[str, HttpRequest] | None] = ContextVar("request", default=None)


@contextmanager
def about(request: HttpRequest) -> Iterator[str]:
    """Yields a new id for the request. Every record made inside carries it."""
    request_id = secrets.token_hex(8)
    reset = _current.set((request_id, request))
    try:
        yield request_id
    finally:
        _current.reset(reset)


def is_outage(error: BaseException) -> bool:
    """Django raises the same classes for some faults that lie in one tenant's rows."""
    if not isinstance(error, OUTAGES):
        return False
    original = error.__cause__
    if isinstance(original, sqlite3.OperationalError):  # text that is not UTF-8 comes with no code
        return getattr(original, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR
    return not (getattr(original, "sqlstate", None) or "").startswith(NOT_OUTAGES)


def outage(error: BaseException, **fields: str) -> None:
    """The cause alone: where it happened to strike says nothing."""
    logger.error("The database is unavailable: %s", cause(error), extra={"fields": fields})


def cause(error: BaseException) -> str:
    """PostgreSQL quotes rows below the first line, and SQLite a cell that it cannot decode."""
    return str(error).partition("\n")[0].partition(" with text '")[0]


def take_the_uncaught() -> None:
    """Python would print an exception that nothing catches, message and all."""

    def report(error: BaseException | None) -> None:
        logger.critical("The thread %s failed.", threading.current_thread().name, exc_info=error)

    sys.excepthook = lambda kind, error, trace: report(error)
    threading.excepthook = lambda failure: report(failure.exc_value)


class JSONFormatter(logging.Formatter):
    """`extra={"fields": {...}}` adds keys to a record."""

    def format(self, record: logging.LogRecord) -> str:
        # A library's arguments are addresses and values, chosen with no thought of our secrets.
        ours = record.name.partition(".")[0] == "reviewqueue"
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if ours else str(record.msg),
            **_request_fields(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Where it came from, but not its message, which may quote the data.
            message = f": {cause(error)}" if isinstance(error, ABOUT_THE_SYSTEM) else ""
            entry["error"] = f"{type(error).__qualname__}{message}"
            entry["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(entry, default=str)


def _request_fields() -> dict[str, str | None]:
    if (current := _current.get()) is None:
        return {}
    request_id, request = current
    return {
        "request_id": request_id,
        "client": request.META.get("REMOTE_ADDR"),
        "method": request.method,
        # The pattern, because a path can hold a one-time link's secret or a producer's ids.
        "route": f"/{request.resolver_match.route}" if request.resolver_match else None,
    }
