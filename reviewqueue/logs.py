"""Logging that cannot quote a tenant's text."""

import logging
import traceback
from typing import Any

from django.core.exceptions import DisallowedHost, ImproperlyConfigured
from django.db import OperationalError

ABOUT_THE_SYSTEM = (DisallowedHost, ImproperlyConfigured, OperationalError, OSError)


class DiscreetFormatter(logging.Formatter):
    """Logs where an exception came from, but not its message, which may quote the data."""

    def formatException(self, ei: Any) -> str:  # noqa: N802
        kind, error, trace = ei
        message = f": {error}" if isinstance(error, ABOUT_THE_SYSTEM) else ""
        return f"{''.join(traceback.format_tb(trace))}{kind.__qualname__}{message}"
