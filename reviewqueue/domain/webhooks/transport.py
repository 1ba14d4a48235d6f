"""Posting to an address that someone else chose.

This uses httpcore, which has no redirects and reads no proxy from the environment, and lets us
open the socket: the address that is checked is the one connected to, whatever DNS says next.
"""

import socket
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpcore
from django.conf import settings
from django.utils.http import parse_http_date_safe

from reviewqueue.domain.webhooks import addresses
from reviewqueue.models import Message

SECONDS = 15.0  # for a whole attempt
CONNECT_SECONDS = 5.0  # for each of a host's addresses
MOST_READ = 64 * 1024

BROKEN = (httpcore.NetworkError, httpcore.ProtocolError)


@dataclass(frozen=True)
class Answer:
    """A status, or else a problem."""

    status: int | None = None
    problem: str = ""
    retry_after: int = 0

    @property
    def accepted(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class Receiver:
    """One URL, and a connection to it that is kept between posts."""

    def __init__(self, url: str) -> None:
        # Left to itself, httpcore drops a path's ";parameters" and an IPv6 address's brackets.
        parts = urlsplit(url)
        self.url, self.host = httpcore.URL(url), parts.netloc
        self.url.target = f"{parts.path or '/'}{parts.query and '?'}{parts.query}".encode()
        self.network = _GuardedNetwork(encrypted=self.url.scheme == b"https")
        self.pool = httpcore.ConnectionPool(_tls(), network_backend=self.network)

    def post(self, body: bytes, headers: dict[str, str]) -> Answer:
        self.network.deadline = time.monotonic() + SECONDS
        sent = [("host", self.host), *headers.items()]
        try:
            with self.pool.stream("POST", self.url, headers=sent, content=body) as response:
                _drain(response)
                return Answer(response.status, retry_after=_retry_after(response))
        except _Failed as failure:
            return Answer(problem=failure.args[0])
        except httpcore.TimeoutException:
            return Answer(problem=Message.Problem.TIMEOUT)
        except BROKEN:
            return Answer(problem=Message.Problem.UNREACHABLE)

    def close(self) -> None:
        self.pool.close()


class _Failed(Exception):
    """Holds a `Message.Problem`."""


class _GuardedNetwork(httpcore.SyncBackend):
    def __init__(self, *, encrypted: bool) -> None:
        self.encrypted = encrypted
        self.deadline = 0.0

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        failure: Exception = _Failed(Message.Problem.FORBIDDEN)
        for address in _resolve(host, port):
            if addresses.permitted(address, settings.WEBHOOK_NETWORKS, encrypted=self.encrypted):
                patience = min(self.time_left(), CONNECT_SECONDS)
                try:
                    return _TimedStream(super().connect_tcp(str(address), port, patience), self)
                except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
                    failure = error
        raise failure

    def time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpcore.TimeoutException
        return left


@dataclass
class _TimedStream(httpcore.NetworkStream):
    """Times the whole attempt, since a timeout for each read never ends a trickle."""

    stream: httpcore.NetworkStream
    network: _GuardedNetwork

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, self.network.time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, self.network.time_left())

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        try:
            secured = self.stream.start_tls(ssl_context, server_hostname, self.network.time_left())
        except httpcore.ConnectError:
            raise _Failed(Message.Problem.TLS) from None
        return _TimedStream(secured, self.network)

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)

    def close(self) -> None:
        self.stream.close()


def _resolve(host: str, port: int) -> list[addresses.Address]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise _Failed(Message.Problem.UNKNOWN_HOST) from None
    return [ip_address(address[0]) for *_, address in found]


def _drain(response: httpcore.Response) -> None:
    """Only the status counts, but the connection is free again once the body has been read."""
    read = 0
    with suppress(httpcore.TimeoutException, *BROKEN):
        for chunk in response.iter_stream():
            if (read := read + len(chunk)) > MOST_READ:
                return


def _retry_after(response: httpcore.Response) -> int:
    """In seconds, though a receiver may give a date."""
    given = next((value for name, value in response.headers if name.lower() == b"retry-after"), b"")
    if given.isdigit():
        return int(given[:9])
    until = parse_http_date_safe(given.decode("latin-1"))
    return round(until - time.time()) if until else 0


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()  # the system's authorities, or SSL_CERT_FILE's
