"""How a job goes through the tenants, so that trouble in one stops no other."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from django.utils import timezone

from reviewqueue import logs
from reviewqueue.domain import locking

logger = logging.getLogger(__name__)

T = TypeVar("T")

PATIENCE = timedelta(seconds=5)  # for one tenant's lock, which a large batch holds for seconds
SHORTEST_REST, LONGEST_REST = timedelta(seconds=1), timedelta(seconds=30)
# PostgreSQL's codes for a deadlock, a value too large, a lock that is held and a slow statement.
NOT_OUTAGES = ("40", "54", "55P03", "57014")


class Round:
    """For a caller that wants to hear of a failure: the first one ends the round."""

    @property
    def failing(self) -> Set[int]:
        """The tenants that this round leaves out."""
        return frozenset()

    def each(self, tenant_ids: Iterable[int], work: Callable[[int], T]) -> dict[int, T]:
        """What the work returned, for each tenant where it succeeded."""
        return {pk: work(pk) for pk in sorted(set(tenant_ids))}


PLAIN = Round()


@dataclass(frozen=True)
class _Rest:
    length: timedelta
    until: datetime


class IsolatedRound(Round):
    """A tenant that fails is logged and rests, twice as long each time. An outage is raised."""

    def __init__(self, job: str, patience: timedelta = PATIENCE) -> None:
        self.job, self.patience = job, patience
        self._resting: dict[int, _Rest] = {}
        self._rested: dict[int, _Rest] = {}

    @property
    def failing(self) -> Set[int]:
        return self._resting.keys()

    def begin_again(self) -> None:
        """Those whose rest is over get another try, and are forgotten unless that fails."""
        now = timezone.now()
        self._rested = {pk: rest for pk, rest in self._resting.items() if rest.until <= now}
        self._resting = {pk: rest for pk, rest in self._resting.items() if rest.until > now}

    def each(self, tenant_ids: Iterable[int], work: Callable[[int], T]) -> dict[int, T]:
        results = {}
        for pk in sorted(set(tenant_ids) - self.failing):
            try:
                with locking.waiting_at_most(self.patience):
                    results[pk] = work(pk)
            except Exception as error:
                if _is_outage(error):
                    raise
                self._rest(pk)
                self._log(pk, error)
        return results

    def _rest(self, tenant_id: int) -> None:
        last = self._rested.get(tenant_id)
        length = min(2 * last.length, LONGEST_REST) if last else SHORTEST_REST
        self._resting[tenant_id] = _Rest(length, timezone.now() + length)

    def _log(self, tenant_id: int, error: BaseException) -> None:
        if isinstance(error, logs.OUTAGES) and error.__cause__:
            # The log would quote Django's as an outage's, and this message may hold the row.
            error = error.__cause__.with_traceback(error.__traceback__)
        logger.error(
            "The %s job failed in tenant #%s, and went on to the others.",
            self.job,
            tenant_id,
            exc_info=error,
            extra={"fields": {"job": self.job, "tenant": tenant_id}},
        )


def _is_outage(error: Exception) -> bool:
    """Django raises the same classes for some faults that lie in one tenant's rows."""
    if not isinstance(error, logs.OUTAGES):
        return False
    cause = error.__cause__
    if isinstance(cause, sqlite3.OperationalError):  # text that is not UTF-8 comes with no code
        return getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR
    return not (getattr(cause, "sqlstate", None) or "").startswith(NOT_OUTAGES)
