from typing import ClassVar

from django.db import models
from django.db.models import Q
from django.utils import timezone

from reviewqueue.models.choices import Action, ActorType, EventType, Kind
from reviewqueue.models.fields import ID_LENGTH, ExactJSONField
from reviewqueue.models.items import Item
from reviewqueue.models.tenants import Tenant


class LedgerEntry(models.Model):
    """A link in its tenant's hash chain. It can never be erased, so it holds no free text.

    The database refuses to change or delete one: see `triggers`.
    """

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="ledger", db_index=False)
    sequence = models.BigIntegerField()
    at = models.DateTimeField("time", default=timezone.now)
    is_event = models.BooleanField(default=False)
    action = models.CharField(max_length=20, choices=Action.choices + EventType.choices)

    # A name rather than a link, so that history outlives the account.
    actor = models.CharField(max_length=ID_LENGTH)
    actor_type = models.CharField(max_length=8, choices=ActorType)
    via = models.CharField("token", max_length=ID_LENGTH, blank=True)

    item = models.ForeignKey(
        Item, models.PROTECT, related_name="ledger", null=True, blank=True, db_index=False
    )
    kind = models.CharField(max_length=12, choices=Kind, blank=True)
    public_id = models.CharField("item id", max_length=ID_LENGTH, blank=True)
    version = models.IntegerField(default=0)
    content_digest = models.CharField(max_length=64, blank=True)

    reason = models.CharField("preset reason", max_length=ID_LENGTH, blank=True)
    note_digest = models.CharField(max_length=64, blank=True)
    release_id = models.CharField(max_length=ID_LENGTH, blank=True)
    detail = ExactJSONField(default=dict, blank=True)  # ids, names, numbers and flags only
    key = models.CharField(max_length=64, blank=True)  # a hash of the request's Idempotency-Key
    hash = models.CharField(max_length=64)

    class Meta:
        verbose_name_plural = "ledger entries"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "sequence"], name="one_entry_a_sequence")
        ]
        indexes = [
            models.Index(fields=["item"], condition=Q(item__isnull=False), name="entry_by_item"),
            # Each of the admin's filters is a range of one of these for each tenant and action.
            models.Index(fields=["tenant", "action", "at", "id"], name="entry_by_action"),
            models.Index(fields=["tenant", "action", "actor", "at", "id"], name="entry_by_actor"),
            models.Index(
                fields=["tenant", "action", "actor_type", "at", "id"], name="entry_by_actor_type"
            ),
        ]

    def __str__(self) -> str:
        return f"Entry {self.sequence}: {self.action}"


class DecisionManager(models.Manager["Decision"]):
    def get_queryset(self) -> models.QuerySet["Decision"]:
        return super().get_queryset().filter(is_event=False)


class Decision(LedgerEntry):
    """An entry that records a step in an item's life."""

    objects: ClassVar[DecisionManager] = DecisionManager()

    class Meta:
        proxy = True


class EventManager(models.Manager["Event"]):
    def get_queryset(self) -> models.QuerySet["Event"]:
        return super().get_queryset().filter(is_event=True)


class Event(LedgerEntry):
    """An entry that records anything else: a change of members or policy, a read, an erasure."""

    objects: ClassVar[EventManager] = EventManager()

    class Meta:
        proxy = True
