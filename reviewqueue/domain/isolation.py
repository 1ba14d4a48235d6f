"""How a job goes through the tenants, so that trouble in one stops no other."""

import logging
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
                if logs.is_outage(error):
                    raise
                self._rest(pk)
                logger.exception(
                    "The %s job failed in tenant #%s, and went on to the others.",
                    self.job,
                    pk,
                    extra={"fields": {"job": self.job, "tenant": pk}},
                )
        return results

    def _rest(self, tenant_id: int) -> None:
        last = self._rested.get(tenant_id)
        length = min(2 * last.length, LONGEST_REST) if last else SHORTEST_REST
        self._resting[tenant_id] = _Rest(length, timezone.now() + length)
