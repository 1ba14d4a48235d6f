from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from reviewqueue.models.accounts import User
from reviewqueue.models.choices import Delivery, DeliveryFailure, Kind, Priority, Status
from reviewqueue.models.fields import ID_LENGTH, ExactJSONField
from reviewqueue.models.tenants import Tenant

_RANGE = ("tenant", "status", "kind", "priority")


class Bridge(models.Model):
    """A process that mirrors an engine's queue here and applies the decisions there."""

    QUIET_AFTER = timedelta(minutes=2)

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="bridges")
    producer = models.CharField(max_length=ID_LENGTH)
    name = models.CharField(max_length=ID_LENGTH)
    engine = models.CharField(max_length=ID_LENGTH, blank=True)
    heard_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "producer", "name"], name="one_bridge_a_name")
        ]

    def __str__(self) -> str:
        return f"Bridge {self.pk}"  # its name is a path, which may name a patient

    @property
    def quiet(self) -> bool:
        return timezone.now() - self.heard_at > self.QUIET_AFTER


class ItemQuerySet(models.QuerySet["Item"]):
    QUEUE_ORDER = ("-priority", "id")

    def pending(self) -> Self:
        return self.filter(status=Status.PENDING)

    def overdue(self) -> Self:
        """Past the deadline, unless a vote got in before it."""
        return self.pending().filter(expires_at__lte=timezone.now(), held=False)

    def in_queue_order(self) -> Self:
        return self.order_by(*self.QUEUE_ORDER)


class Item(models.Model):
    """One thing to decide. It holds no private text: that is in its `case` or its `line`."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="items", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    # A case's id, or the first handle of a line.
    public_id = models.CharField("id", max_length=ID_LENGTH)
    producer = models.CharField(max_length=ID_LENGTH)
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    priority = models.SmallIntegerField(choices=Priority, default=Priority.MEDIUM)
    # Rises with each change that makes a decision on what was on screen unsafe.
    version = models.IntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)
    # For a line that ended with no winner, until a later item of its subject line has one.
    contested_at = models.DateTimeField(null=True, blank=True)

    # Who may be offered it.
    held = models.BooleanField(default=False)  # by a vote in its undo window
    leased_to = models.ForeignKey(User, models.SET_NULL, "+", null=True, blank=True, db_index=False)
    leased_until = models.DateTimeField(null=True, blank=True)
    assignee = models.ForeignKey(User, models.SET_NULL, "+", null=True, blank=True, db_index=False)
    escalated = models.BooleanField(default=False)
    disputed = models.BooleanField(default=False)  # a quorum disagreed, so one manager settles it

    # What the producer sent for audit.
    request_id = models.CharField(max_length=ID_LENGTH, blank=True)
    retry_of = models.CharField(max_length=ID_LENGTH, blank=True)
    source_kind = models.CharField(max_length=ID_LENGTH, blank=True)
    reason = models.TextField(blank=True)
    evidence_refs = ExactJSONField(default=list, blank=True)
    hook = models.CharField(max_length=ID_LENGTH, blank=True)
    policy_decision = models.CharField(max_length=ID_LENGTH, blank=True)
    threshold = models.FloatField(null=True, blank=True)
    score = models.FloatField(null=True, blank=True)

    salt = models.CharField(max_length=32, blank=True)
    digest = models.CharField(max_length=64)
    indexed = models.BooleanField(default=False)  # its search entry is up to date

    # The way back to the program.
    release_id = models.CharField(max_length=ID_LENGTH, blank=True)
    bridge = models.ForeignKey(Bridge, models.PROTECT, null=True, blank=True, db_index=False)
    source = models.CharField(max_length=ID_LENGTH, blank=True)  # the bridge's id for its file
    delivery = models.CharField(max_length=7, choices=Delivery, blank=True)
    delivery_cause = models.CharField(max_length=20, choices=DeliveryFailure, blank=True)

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["public_id", "tenant", "kind"], name="one_item_an_id")
        ]
        indexes = [
            models.Index(fields=["tenant", "status", "-priority", "id"], name="item_queue"),
            models.Index(
                fields=["tenant", "status", "kind", "-priority", "id"], name="item_queue_of_a_kind"
            ),
            models.Index(
                fields=["tenant", "status", "source_kind", "-priority", "id"],
                name="item_queue_of_a_source",
            ),
            # Lists by last change merge ranges of these: see `domain.listing`.
            models.Index(fields=[*_RANGE, "updated_at", "id"], name="item_changes"),
            models.Index(
                fields=[*_RANGE, "source_kind", "updated_at", "id"], name="item_changes_of_a_source"
            ),
            models.Index(
                fields=[*_RANGE, "producer", "updated_at", "id"], name="item_changes_of_a_producer"
            ),
            models.Index(
                fields=["status", "expires_at"],
                condition=Q(expires_at__isnull=False),
                name="item_deadline",
            ),
            models.Index(
                fields=["leased_to", "tenant"],
                condition=Q(leased_to__isnull=False),
                name="item_lease",
            ),
            models.Index(
                fields=["assignee", "tenant", "status", "-priority", "id"],
                condition=Q(assignee__isnull=False),
                name="item_assigned",
            ),
            models.Index(
                fields=["tenant", "status", "-priority", "id"],
                condition=Q(escalated=True),
                name="item_escalated",
            ),
            models.Index(
                fields=["tenant", "producer", "bridge", "id"],
                condition=Q(delivery=Delivery.WAITING),
                name="item_outbox",
            ),
            models.Index(
                fields=["tenant", "updated_at", "id"],
                condition=Q(delivery=Delivery.FAILED),
                name="item_undelivered",
            ),
            models.Index(
                fields=["tenant", "producer", "source", "id"],
                condition=Q(delivery=Delivery.APPLIED),
                name="item_applied",
            ),
            models.Index(
                fields=["tenant", "updated_at", "id"],
                condition=Q(contested_at__isnull=False),
                name="item_contested",
            ),
            models.Index(fields=["id"], condition=Q(indexed=False), name="item_unindexed"),
            # For the audit side: walking a tenant, the admin's lists and search, and retention.
            # Without `kind`, SQLite would prefer this narrowest index to the partial ones above.
            models.Index(fields=["tenant", "id", "kind"], name="item_by_tenant"),
            models.Index(
                fields=["tenant", "kind", "status", "created_at", "id"], name="item_by_arrival"
            ),
            models.Index(
                fields=["request_id", "tenant"],
                condition=Q(request_id__gt=""),
                name="item_by_request",
            ),
            models.Index(
                fields=["release_id", "tenant"],
                condition=Q(release_id__gt=""),
                name="item_by_release",
            ),
            models.Index(
                fields=["tenant", "created_at"], condition=Q(erased_at=None), name="item_unerased"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} #{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("item", args=[self.tenant.slug, self.pk])

    @property
    def is_case(self) -> bool:
        return self.kind == Kind.CASE

    @property
    def is_pending(self) -> bool:
        return self.status == Status.PENDING

    @property
    def mirrored(self) -> bool:
        return self.bridge_id is not None

    @property
    def overdue(self) -> bool:
        past = self.expires_at is not None and self.expires_at <= timezone.now()
        return past and self.is_pending and not self.held

    @property
    def target_at(self) -> datetime | None:
        target = self.tenant.response_target(self.priority)
        return self.created_at + target if target else None

    @property
    def past_target(self) -> bool:
        return self.is_pending and (due := self.target_at) is not None and due < timezone.now()

    def leased_to_another(self, user: User) -> bool:
        live = self.leased_until is not None and self.leased_until > timezone.now()
        return live and self.leased_to_id not in {None, user.pk}
