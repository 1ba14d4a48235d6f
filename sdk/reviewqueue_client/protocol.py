"""How to talk to the API, with no I/O of its own.

An operation is a generator. It yields a request to send or a number of seconds to sleep, and is
handed the response or thrown the transport's error. `connection` drives operations with threads
or with asyncio, so that their logic exists once.
"""

import json as jsonlib
import os
import random
import re
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from reviewqueue_client.errors import Misconfigured, Unavailable, refusal

T = TypeVar("T")
Json = dict[str, Any]
Operation = Generator[httpx.Request | float, Any, T]

PATIENCE = 30.0  # seconds for which a failing call is retried
ANSWER_TIMEOUT = 30.0  # seconds for which a silent server is given time, beyond any long poll
LONGEST_POLL = 25
LARGEST_PAGE = 1000
_FIRST_BACKOFF = 0.1
_LONGEST_BACKOFF = 5.0
_CONNECT_TIMEOUT = 5.0
_PASSING = {408, 429}  # and every 5xx


@dataclass(frozen=True)
class Reply:
    data: Any = field(repr=False)
    replayed: bool
    retry_after: float


class Endpoint:
    """A server, a token, and how long to keep trying."""

    def __init__(
        self, url: str | None, token: str | None, patience: float, timeout: float = ANSWER_TIMEOUT
    ) -> None:
        self.url = _server_url(url or os.environ.get("REVIEWQUEUE_URL", ""))
        self._token = _bearer_token(token or os.environ.get("REVIEWQUEUE_TOKEN", ""))
        self.patience = patience
        self._timeout = timeout
        self._has_answered = False

    def call(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        key: str | None = None,
        patience: float | None = None,
    ) -> Operation[Reply]:
        """Make one call, again if need be: every call of the API is safe to repeat.

        `path` is relative to /api/v1, parameters that are None are left out, and `key` is the
        Idempotency-Key.
        """
        request = self._request(method, path, params or {}, json, key)
        backoff = _FIRST_BACKOFF
        give_up = None
        while True:
            try:
                response: httpx.Response = yield request
                if response.status_code not in _PASSING and not response.is_server_error:
                    return self._reply(response)
            except httpx.RequestError as error:
                trouble, asked = str(error) or type(error).__name__, 0.0
            else:
                trouble, asked = f"HTTP {response.status_code}", _retry_after(response)
            # The clock starts at the first failure, so that a long poll's wait does not count.
            now = time.monotonic()
            give_up = give_up or now + (self.patience if patience is None else patience)
            if now + asked >= give_up:
                raise Unavailable(f"{self.url} is not answering ({trouble})")
            jittered = backoff * random.uniform(0.5, 1)  # noqa: S311
            yield min(max(asked, jittered), give_up - now)
            backoff = min(backoff * 2, _LONGEST_BACKOFF)

    def collect(
        self, path: str, params: Mapping[str, Any], *, limit: int = 0
    ) -> Operation[list[Any]]:
        """Read a list page by page, up to `limit` items if that is positive."""
        items: list[Any] = []
        cursor = None
        while True:
            size = min(limit - len(items), LARGEST_PAGE) if limit > 0 else LARGEST_PAGE
            page = yield from self.call(
                "GET", path, params={**params, "cursor": cursor, "limit": size}
            )
            items += page.data["items"]
            cursor = page.data.get("next_cursor")
            if cursor is None or 0 < limit <= len(items):
                return items

    def _request(
        self, method: str, path: str, params: Mapping[str, Any], json: Any, key: str | None
    ) -> httpx.Request:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json",
            "User-Agent": "reviewqueue-client",
        }
        if key is not None:
            # A header holds only printable ASCII, with no space at either end.
            fits = key.isascii() and key.isprintable() and key == key.strip()
            headers["Idempotency-Key"] = key if fits else quote(key)
        if json is not None:
            headers["Content-Type"] = "application/json"
        timeout = httpx.Timeout(
            self._timeout + (params.get("wait") or 0), connect=min(self._timeout, _CONNECT_TIMEOUT)
        )
        return httpx.Request(
            method,
            f"{self.url}/api/v1/{path.lstrip('/')}",
            params=given(params),
            content=None if json is None else encode(json),
            headers=headers,
            extensions={"timeout": timeout.as_dict()},
        )

    def _reply(self, response: httpx.Response) -> Reply:
        try:
            data = None if response.status_code == 204 else response.json()
        except ValueError:
            # An answer with no length, as some proxies pass it on, seems whole wherever it ends.
            if response.headers.get("Content-Type", "").startswith("application/json"):
                raise httpx.DecodingError("its answer was cut off") from None
            raise self._stranger(response) from None
        if response.is_success:
            self._has_answered = True
            replayed = response.headers.get("Idempotent-Replayed") == "true"
            return Reply(data, replayed, _retry_after(response))
        if isinstance(data, dict) and {"code", "detail"} <= data.keys():
            raise refusal(response.status_code, data)
        raise self._stranger(response)

    def _stranger(self, response: httpx.Response) -> Exception:
        # The URL was right before, so this is a proxy's page for a server that is away.
        if self._has_answered and (response.status_code < 400 or response.status_code == 404):
            return httpx.DecodingError(f"HTTP {response.status_code} from something in its place")
        detail = f"{self.url} did not answer as reviewqueue does (HTTP {response.status_code})"
        if response.status_code == 413:  # from a proxy with a lower limit than the server's
            return refusal(413, {"code": "too_large", "detail": detail})
        return Misconfigured(f"{detail}: check the URL")


def locate(collection: str, item_id: str, tail: str = "") -> tuple[str, dict[str, str]]:
    """Give the path and parameters that name an item. Ids that a path would mangle go in ?id=."""
    if re.fullmatch(r"[A-Za-z0-9_:-]+", item_id) and item_id not in {"batch", "-"}:
        return f"/{collection}/{item_id}{tail}", {}
    return f"/{collection}/-{tail}", {"id": item_id}


def given(fields: Mapping[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def encode(body: Any) -> bytes:
    """Write JSON. NaN and lone surrogates go through, for the server to refuse by field name."""
    text = jsonlib.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _retry_after(response: httpx.Response) -> float:
    seconds: str = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0


def _server_url(url: str) -> str:
    if not url:
        raise Misconfigured("no server given: pass its URL or set REVIEWQUEUE_URL")
    # The value is not echoed: it may be a token that was passed in the wrong place.
    malformed = Misconfigured("the server's URL must look like https://review.example.com")
    try:
        parsed = httpx.URL(str(url).strip())
    except httpx.InvalidURL:
        raise malformed from None
    if parsed.scheme not in {"http", "https"} or not parsed.host or parsed.userinfo:
        raise malformed
    return str(parsed).rstrip("/").removesuffix("/api/v1")


def _bearer_token(token: str) -> str:
    token = token.strip()
    if not token:
        raise Misconfigured("no token given: pass one or set REVIEWQUEUE_TOKEN")
    if not re.fullmatch(r"[!-~]+", token):
        raise Misconfigured("the token has characters that no token has: copy it again")
    return token
