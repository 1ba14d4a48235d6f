"""Why the domain says no. A refusal changes nothing, and its message quotes no private text."""

from typing import ClassVar

from reviewqueue.models import Status


class Refusal(Exception):
    code: ClassVar[str]  # stable: programs branch on it
    message: ClassVar[str] = ""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or self.message)


class Invalid(Refusal):
    code = "invalid"

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}" if field else problem)
        self.field = field
        self.problem = problem


class NotFound(Refusal):
    code = "not_found"
    message = "Not found."


class Forbidden(Refusal):
    code = "forbidden"


class Conflict(Refusal):
    code = "conflict"
    message = "This id is already taken by other content."


class Ambiguous(Refusal):
    code = "ambiguous"
    message = "This id exists in more than one of the token's tenants: name one with tenant_id."


class WrongState(Refusal):
    code = "wrong_state"

    def __init__(self, message: str, status: str) -> None:
        super().__init__(message)
        self.status = Status(status)


class Stale(Refusal):
    code = "stale"
    message = "The item has changed since that version. Look at it again."


class BeingDecided(Refusal):
    code = "being_decided"
    message = "A reviewer has decided this item, and the decision is inside its undo window."


class QuorumNeeded(Refusal):
    code = "quorum"
    message = "This item needs several signed-in people to agree."


class Escalated(Refusal):
    code = "escalated"
    message = "This item was escalated, so only a manager can decide it."


class Mirrored(Refusal):
    code = "mirrored"
    message = "This item belongs to its engine, so that cannot be done here."


class Altered(Refusal):
    code = "altered"
    message = "The stored text is not the text that was approved, so it will not be released."


class KeyReused(Refusal):
    code = "key_reused"
    message = "This Idempotency-Key was already used for a different request on this item."


class Erased(Refusal):
    code = "erased"
    message = "This item's content has been erased."


class Paused(Refusal):
    code = "paused"
    message = "The tenant is paused: nothing is released until a manager resumes it."
