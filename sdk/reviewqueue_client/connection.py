"""The two drivers of `protocol`'s operations: one blocks, one awaits."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Generic, Self, TypeVar, cast

import httpx

from reviewqueue_client.errors import Misconfigured
from reviewqueue_client.protocol import ANSWER_TIMEOUT, PATIENCE, Endpoint, Operation, Reply, T

C = TypeVar("C", httpx.Client, httpx.AsyncClient)

# Each waiting review holds a connection, so a cap would let waiters starve every other call.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)
# Loading the trusted certificates takes longer than a call does.
_tls = cache(httpx.create_ssl_context)


class _Pool(Generic[C]):
    """Open connections, which only the process and event loop that opened them may use.

    After a fork, two processes that shared one would read each other's answers.
    """

    def __init__(self, kind: type[C], owner: Callable[[], object]) -> None:
        self._kind: type[C] = kind
        self._owner = owner
        self._current: tuple[object, C] = (None, self._open())

    @property
    def client(self) -> C:
        (owner, client), now = self._current, self._owner()
        if owner not in (None, now):
            client = self._open()
        self._current = (now, client)
        return client

    def _open(self) -> C:
        try:
            trusted = _tls()
        except OSError as error:
            raise Misconfigured(f"SSL_CERT_FILE cannot be used: {error.strerror}") from None
        try:
            return self._kind(limits=_LIMITS, verify=trusted)
        except (ImportError, ValueError, httpx.InvalidURL):
            # Their messages may quote the proxy's password.
            raise Misconfigured(
                "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY cannot be used: a proxy must be "
                "an http:// or https:// URL, or socks5:// with httpx[socks] installed"
            ) from None


class Connection:
    """The API for threads, which may share one.

    `url` and `token` default to REVIEWQUEUE_URL and REVIEWQUEUE_TOKEN. Connection errors, 408, 429
    and 5xx are retried for `patience` seconds, and then raise `Unavailable`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = PATIENCE,
        timeout: float = ANSWER_TIMEOUT,
    ) -> None:
        self.endpoint = Endpoint(url, token, patience, timeout)
        self._pool = _Pool(httpx.Client, os.getpid)

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        key: str | None = None,
    ) -> Any:
        """Make one call (see `Endpoint.call`) and return its JSON, or raise `Refused`."""
        call = self.endpoint.call(method, path, params=params, json=json, key=key)
        return self.run(call).data

    def collect(self, path: str, params: Mapping[str, Any], *, limit: int = 0) -> list[Any]:
        """Return the items of every page of a list."""
        return self.run(self.endpoint.collect(path, params, limit=limit))

    def pages(self, path: str, params: Mapping[str, Any], **first: Any) -> Iterator[Reply]:
        """Fetch a list's pages as they are needed. `first` has parameters for the first alone."""
        more: dict[str, Any] | None = first
        while more is not None:
            reply = self.run(self.endpoint.call("GET", path, params={**params, **more}))
            yield reply
            more = {"cursor": cursor} if (cursor := reply.data["next_cursor"]) else None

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
            return self._pool.client.send(step)
        time.sleep(step)
        return None

    def close(self) -> None:
        self._pool.client.close()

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
        self._pool = _Pool(httpx.AsyncClient, asyncio.get_running_loop)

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
            return await self._pool.client.send(step)
        await asyncio.sleep(step)
        return None

    async def close(self) -> None:
        await self._pool.client.aclose()
