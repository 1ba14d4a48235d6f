"""The two drivers of `protocol`'s operations: one blocks, one awaits."""

import asyncio
import time
from collections.abc import Mapping
from functools import cache
from typing import Any, Self, cast

import httpx

from reviewqueue_client.protocol import PATIENCE, Endpoint, Operation, T

# Each waiting review holds a connection, so a cap would let waiters starve every other call.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)
# Loading the trusted certificates takes longer than a call does.
_tls = cache(httpx.create_ssl_context)


class Connection:
    """The API for threads, which may share one.

    `url` and `token` default to REVIEWQUEUE_URL and REVIEWQUEUE_TOKEN. Connection errors, 429 and
    5xx are retried for `patience` seconds, and then raise `Unavailable`.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = PATIENCE
    ) -> None:
        self.endpoint = Endpoint(url, token, patience)
        self._client = httpx.Client(limits=_LIMITS, verify=_tls())

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        key: str | None = None,
        patience: float | None = None,
    ) -> Any:
        """Make one call (see `Endpoint.call`) and return its JSON, or raise `Refused`."""
        call = self.endpoint.call(
            method, path, params=params, json=json, key=key, patience=patience
        )
        return self.run(call).data

    def collect(self, path: str, params: Mapping[str, Any], *, limit: int = 0) -> list[Any]:
        """Return the items of every page of a list."""
        return self.run(self.endpoint.collect(path, params, limit=limit))

    def run(self, operation: Operation[T]) -> T:
        try:
            step = next(operation)
            while True:
                try:
                    result = self._perform(step)
                except BaseException as error:  # an operation may tidy up after Ctrl-C too
                    step = operation.throw(error)
                else:
                    step = operation.send(result)
        except StopIteration as finished:
            return cast(T, finished.value)

    def _perform(self, step: httpx.Request | float) -> httpx.Response | None:
        if isinstance(step, httpx.Request):
            return self._client.send(step)
        time.sleep(step)
        return None

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class AsyncConnection:
    """The API for asyncio."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = PATIENCE
    ) -> None:
        self.endpoint = Endpoint(url, token, patience)
        self._client = httpx.AsyncClient(limits=_LIMITS, verify=_tls())

    async def run(self, operation: Operation[T]) -> T:
        try:
            step = next(operation)
            while True:
                try:
                    result = await self._perform(step)
                except BaseException as error:  # an operation may tidy up after Ctrl-C too
                    step = operation.throw(error)
                else:
                    step = operation.send(result)
        except StopIteration as finished:
            return cast(T, finished.value)

    async def _perform(self, step: httpx.Request | float) -> httpx.Response | None:
        if isinstance(step, httpx.Request):
            return await self._client.send(step)
        await asyncio.sleep(step)
        return None

    async def close(self) -> None:
        await self._client.aclose()
