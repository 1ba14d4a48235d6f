"""The queue that programs use, blocking and for asyncio. Both run the same operations."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self

from reviewqueue_client import reviewing
from reviewqueue_client.cases import Cases
from reviewqueue_client.connection import AsyncConnection, Connection
from reviewqueue_client.protocol import PATIENCE, Operation, T

P = ParamSpec("P")


def blocking(
    operation: Callable[Concatenate[Cases, P], Operation[T]],
) -> Callable[Concatenate["HumanReviewQueue", P], T]:
    """Make an operation a function of a `HumanReviewQueue`, with the same arguments."""

    @wraps(operation)
    def method(queue: "HumanReviewQueue", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return queue._connection.run(operation(queue._cases, *args, **kwargs))

    return method


def awaitable(
    operation: Callable[Concatenate[Cases, P], Operation[T]],
) -> Callable[Concatenate["AsyncHumanReviewQueue", P], Coroutine[Any, Any, T]]:
    """Make an operation a coroutine function of an `AsyncHumanReviewQueue`."""

    @wraps(operation)
    async def method(queue: "AsyncHumanReviewQueue", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await queue._connection.run(operation(queue._cases, *args, **kwargs))

    return method


class HumanReviewQueue:
    """director-ai's HumanReviewQueue, on a reviewqueue server. Threads may share one.

    `url` and `token` default to REVIEWQUEUE_URL and REVIEWQUEUE_TOKEN. `tenant_id` is used by
    calls that name none. A failing call is retried for `patience` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tenant_id: str = "",
        patience: float = PATIENCE,
    ) -> None:
        self._connection = Connection(url, token, patience=patience)
        self._cases = Cases(self._connection.endpoint, tenant_id, self.candidate_text)

    enqueue_case = blocking(Cases.enqueue_case)
    enqueue_correction_proposal = blocking(Cases.enqueue_correction_proposal)
    get_case = blocking(Cases.get_case)
    list_cases = blocking(Cases.list_cases)
    decide = blocking(Cases.decide)
    release = blocking(Cases.release)
    retry_payload = blocking(Cases.retry_payload)
    decisions = blocking(Cases.decisions)
    candidate_text = blocking(Cases.candidate_text)
    wait = blocking(Cases.wait)
    withdraw = blocking(Cases.withdraw)
    review = blocking(reviewing.review)
    review_proposal = blocking(reviewing.review_proposal)

    def close(self) -> None:
        self._cases.closed = True
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class AsyncHumanReviewQueue:
    """`HumanReviewQueue` for asyncio.

    An attribute cannot be awaited, so held text comes from `await queue.candidate_text(case_id)`,
    or with `include_candidate=True`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tenant_id: str = "",
        patience: float = PATIENCE,
    ) -> None:
        self._connection = AsyncConnection(url, token, patience=patience)
        self._cases = Cases(self._connection.endpoint, tenant_id, None)

    enqueue_case = awaitable(Cases.enqueue_case)
    enqueue_correction_proposal = awaitable(Cases.enqueue_correction_proposal)
    get_case = awaitable(Cases.get_case)
    list_cases = awaitable(Cases.list_cases)
    decide = awaitable(Cases.decide)
    release = awaitable(Cases.release)
    retry_payload = awaitable(Cases.retry_payload)
    decisions = awaitable(Cases.decisions)
    candidate_text = awaitable(Cases.candidate_text)
    wait = awaitable(Cases.wait)
    withdraw = awaitable(Cases.withdraw)
    review = awaitable(reviewing.review)
    review_proposal = awaitable(reviewing.review_proposal)

    async def close(self) -> None:
        self._cases.closed = True
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()
