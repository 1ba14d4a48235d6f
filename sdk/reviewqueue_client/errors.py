"""What can go wrong. No message here ever holds a token or held text."""

from collections.abc import Mapping
from typing import Any


class ReviewQueueError(Exception):
    """The base of this package's errors. Its message is one line, fit to show a person."""


class Misconfigured(ReviewQueueError, ValueError):
    """The server's URL or the token is missing or cannot be right."""


class Unavailable(ReviewQueueError, ConnectionError):
    """The retries are spent. The call may or may not have taken effect."""


class BridgeError(ReviewQueueError):
    """A bridge cannot work on its file: it is missing, foreign, or held by another bridge."""


class CannotResume(ReviewQueueError):
    """A LangGraph interrupt cannot be answered. The graph stays paused, and no tool runs."""


class Refused(ReviewQueueError):
    """The server said no, and changed nothing. `code` is stable; `detail` is for people."""

    def __init__(self, detail: str, status: int, code: str, body: Mapping[str, Any]) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.code = code
        self.body = body

    def __reduce__(self) -> tuple[Any, ...]:
        # Process pools and task queues pickle the errors of their jobs.
        return type(self), (self.detail, self.status, self.code, self.body)


class Invalid(Refused, ValueError):
    """The input is wrong, too large, or at odds with what was sent under the same id."""


class Denied(Refused, PermissionError):
    """The token, or the item's state, does not allow it."""


class NotFound(Refused):
    """None of the token's tenants has such an item."""


def refusal(status: int, body: Mapping[str, Any]) -> Refused:
    """Choose the class by which a program written for director-ai would catch the refusal."""
    code = body["code"]
    kind: type[Refused] = Denied
    if status == 404:
        kind = NotFound
    elif status in {400, 413, 422} or code in {"conflict", "ambiguous", "key_reused"}:
        kind = Invalid
    return kind(body["detail"], status, code, body)
