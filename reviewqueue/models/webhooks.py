"""Where a tenant's programs are told of changes, and the outbox of what they are owed."""

from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils import timezone

from reviewqueue.models.fields import ExactJSONField, to_json
from reviewqueue.models.tenants import Tenant


class Topic(models.TextChoices):
    CREATED = "item.created", "An item arrives."
    DECIDED = "item.decided", "A decision takes effect."
    RELEASED = "item.released", "An approved case goes out."
    EXPIRED = "item.expired", "An item runs out of time."
    WITHDRAWN = "item.withdrawn", "An item is taken back."
    TEST = "webhook.test", "A manager asks for a test."


class Webhook(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2000)
    topics = ExactJSONField(default=list)
    enabled = models.BooleanField(default=True)

    # Both encrypted: see `domain.sealing`.
    secret = models.TextField()
    old_secret = models.TextField(blank=True)
    old_secret_until = models.DateTimeField(null=True, blank=True)

    claimed_until = models.DateTimeField(default=timezone.now)  # by the node that is sending
    resting_until = models.DateTimeField(default=timezone.now)  # its receiver is down or busy

    def __str__(self) -> str:
        return f"Webhook {self.pk}"  # its address may hold a credential

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.tenant.slug, self.pk])

    @property
    def rotating(self) -> bool:
        return self.old_secret_until is not None and self.old_secret_until > timezone.now()


class Message(models.Model):
    """One event for one webhook: the outbox until it is sent, and then the delivery log."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    class Problem(models.TextChoices):
        """Our own words, because a receiver's could hold anything."""

        FORBIDDEN = "forbidden", "Address not allowed by the server's operator"
        UNKNOWN_HOST = "unknown_host", "Host not found"
        UNREACHABLE = "unreachable", "Connection refused or broken"
        TLS = "tls", "TLS failed: check its certificate"
        TIMEOUT = "timeout", "No answer in time"
        SECRET = "secret", "The server's key has changed: rotate the secret"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="messages", db_index=False)
    uuid = models.UUIDField(default=uuid4)
    topic = models.CharField(max_length=20, choices=Topic)
    payload = ExactJSONField()  # only what the ledger, too, may keep for ever

    state = models.CharField(max_length=9, choices=State, default=State.WAITING)
    due_at = models.DateTimeField(default=timezone.now)  # the next attempt, or else the last
    attempts = models.SmallIntegerField(default=0)
    # How the last attempt ended.
    status = models.SmallIntegerField(null=True, blank=True)
    problem = models.CharField(max_length=12, choices=Problem, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "state", "due_at", "id"], name="message_due"),
            models.Index(fields=["webhook", "id"], name="message_log"),
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return f"msg_{self.uuid.hex}"

    @property
    def body(self) -> str:
        return to_json(self.payload)
