"""Keeps one token from taking the whole server.

A rate alone cannot: any rate that suits a busy producer is all that a process can do. So a
token's requests also take turns, which leaves the processor and the database to everyone else.
Each process counts by itself, in memory, before the token is looked up: refusing costs no query.
"""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any
from weakref import WeakValueDictionary

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

logger = logging.getLogger(__name__)

WINDOW = 5  # seconds that the rate is averaged over
AT_ONCE = 4
IN_LINE = 256  # 200 waiting programs that share a token may all arrive together
PATIENCE = 20  # seconds in line

View = Callable[..., HttpResponse]


class TooMany(Exception):
    def __init__(self, detail: str, retry_after: int = 1) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


def throttled(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        token = request.META.get("HTTP_AUTHORIZATION", "").rpartition(" ")[2]
        try:
            with ExitStack() as turn:
                turn.enter_context(_throttle.turn(hash(token)))
                _turn.set(turn)
                return view(request, **kwargs)
        except TooMany as refusal:
            _throttle.report(refusal)
            body = {"code": "rate_limited", "detail": str(refusal)}
            return JsonResponse(body, status=429, headers={"Retry-After": str(refusal.retry_after)})

    return guarded


def step_aside() -> None:
    """Give up this request's turn, before a long wait."""
    if turn := _turn.get():
        turn.close()


class _Line:
    def __init__(self) -> None:
        self.places = threading.Semaphore(AT_ONCE + IN_LINE)
        self.turns = threading.Semaphore(AT_ONCE)


class _Throttle:
    """It remembers a token only for the window, so made-up ones cannot fill the memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lines: WeakValueDictionary[int, _Line] = WeakValueDictionary()
        self._counts: Counter[int] = Counter()
        self._window_ends = 0.0
        self._reported = False

    @contextmanager
    def turn(self, key: int) -> Iterator[None]:
        with self._lock:
            self._count(key)
            line = self._lines.get(key) or self._lines.setdefault(key, _Line())
        with _holding(line.places, 0), _holding(line.turns, PATIENCE):
            yield

    def report(self, refusal: TooMany) -> None:
        if not self._reported:  # once a window, or a runaway would fill the disk instead
            self._reported = True
            logger.warning("Answering 429. %s", refusal)

    def _count(self, key: int) -> None:
        if (now := time.monotonic()) >= self._window_ends:
            self._counts.clear()
            self._window_ends, self._reported = now + WINDOW, False
        self._counts[key] += 1
        if self._counts[key] > settings.RATE_LIMIT * WINDOW:
            detail = f"This token is past its limit of {settings.RATE_LIMIT:,} a second."
            raise TooMany(detail, math.ceil(self._window_ends - now))


@contextmanager
def _holding(semaphore: threading.Semaphore, patience: float) -> Iterator[None]:
    if not semaphore.acquire(timeout=patience):
        raise TooMany("This token has too many requests in progress.")
    try:
        yield
    finally:
        semaphore.release()


_throttle = _Throttle()
_turn: ContextVar[ExitStack | None] = ContextVar("turn", default=None)
