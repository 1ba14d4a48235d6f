"""The product's vocabulary."""

from django.db import models


class Kind(models.TextChoices):
    CASE = "case"
    ADJUDICATION = "adjudication"


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    RELEASED = "released"
    REJECTED = "rejected"
    RETRY_REQUESTED = "retry_requested", "Retry requested"
    AFFIRMED = "affirmed", "Challenger won"
    DENIED = "denied", "Incumbent kept"
    ABSTAINED = "abstained"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    SETTLED_ELSEWHERE = "settled_elsewhere", "Settled elsewhere"


class Action(models.TextChoices):
    """Each label completes the sentence "Ana ..." in an item's history."""

    APPROVE = "approve", "approved"
    REJECT = "reject", "rejected"
    REQUEST_RETRY = "request_retry", "requested a retry"
    RELEASE = "release", "released"
    CHALLENGER = "challenger", "chose the challenger"
    INCUMBENT = "incumbent", "kept the incumbent"
    ABSTAIN = "abstain", "abstained"
    EXPIRE = "expire", "marked it expired"
    WITHDRAW = "withdraw", "withdrew"
    EDIT = "edit", "edited"
    VOTE = "vote", "voted"
    SETTLE_ELSEWHERE = "settle_elsewhere", "reported it settled in the engine"
    RELEASE_ELSEWHERE = "release_elsewhere", "reported it released by the program"


class EventType(models.TextChoices):
    TENANT_CREATED = "tenant_created", "created the tenant"
    POLICY_CHANGED = "policy_changed", "changed the policy"
    PAUSED = "paused", "paused the tenant"
    RESUMED = "resumed", "resumed the tenant"
    MEMBER_INVITED = "member_invited", "invited a member"
    INVITATION_REVOKED = "invitation_revoked", "revoked an invitation"
    MEMBER_ADDED = "member_added", "added a member"
    ROLE_CHANGED = "role_changed", "changed a role"
    MEMBER_REMOVED = "member_removed", "removed a member"
    SIGN_IN_RESET = "sign_in_reset", "reset a member's sign-in"
    TOKEN_CREATED = "token_created", "created a token"
    TOKEN_REVOKED = "token_revoked", "revoked a token"
    WEBHOOK_ADDED = "webhook_added", "added a webhook"
    WEBHOOK_CHANGED = "webhook_changed", "changed a webhook"
    WEBHOOK_REMOVED = "webhook_removed", "removed a webhook"
    SECRET_ROTATED = "secret_rotated", "rotated a webhook's secret"
    ASSIGNED = "assigned", "assigned it"
    ESCALATED = "escalated", "escalated it"
    REDELIVERED = "redelivered", "sent it to the engine again"
    VIEWED = "viewed", "viewed the text"
    READ = "read", "read the text through the API"
    EXPORTED = "exported", "exported"
    ERASED = "erased", "erased the content"


class ActorType(models.TextChoices):
    PERSON = "person", "Signed-in person"
    TOKEN = "token", "Asserted by a token"
    SYSTEM = "system", "System"
    IMPORTED = "imported", "Imported"


class Priority(models.IntegerChoices):
    LOW = 0
    MEDIUM = 1
    HIGH = 2
    CRITICAL = 3

    @property
    def slug(self) -> str:
        return self.name.lower()


class Verdict(models.TextChoices):
    """mempill's own terms."""

    AFFIRM = "Affirm"
    DENY = "Deny"
    UNKNOWN = "Unknown"


class Delivery(models.TextChoices):
    WAITING = "waiting", "Waiting for the engine"
    APPLIED = "applied", "Applied"
    FAILED = "failed", "Failed"


class DeliveryFailure(models.TextChoices):
    SETTLED_ELSEWHERE = "settled_elsewhere", "The engine had already been given another outcome."
    BELIEF_DIFFERS = "belief_differs", "The engine does not believe the chosen value."
    UNANSWERABLE = "unanswerable", "The engine lists the conflict but will not take a verdict."
    REFUSED = "refused", "The engine answered with an error; the bridge's log has it."
    TEXT_CHANGED = "text_changed", "The engine's text is no longer the text that was reviewed."
    APPROVAL_LOST = (
        "approval_lost",
        "The engine lost this approval, and may have released the text.",
    )
    MISSING = "missing", "The engine no longer has this item."


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    MANAGER = "manager"


class Scope(models.TextChoices):
    SUBMIT = "submit"
    READ = "read"
    DECIDE = "decide"
