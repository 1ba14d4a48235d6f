"""A reviewer's working state. None of it is history."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from reviewqueue.models.accounts import User
from reviewqueue.models.choices import Action
from reviewqueue.models.content import Adjudication
from reviewqueue.models.fields import ExactJSONField
from reviewqueue.models.items import Item
from reviewqueue.models.tenants import Tenant


class Vote(models.Model):
    """A person's choice that has not taken effect yet. Only its owner may see it."""

    class State(models.TextChoices):
        UNDOABLE = "undoable"  # inside the undo window
        COUNTED = "counted"  # waiting for the rest of a quorum
        CANCELLED = "cancelled"  # kept, emptied, until its owner has been told

    class Cause(models.TextChoices):
        WITHDRAWN = "withdrawn", "the item was withdrawn"
        CHANGED = "changed", "the conflict changed"
        EDITED = "edited", "a colleague edited the text"
        SETTLED = "settled", "the item was settled in its engine"
        ROLE = "role", "you may no longer decide here"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="votes", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="votes", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="votes", db_index=False)
    action = models.CharField(max_length=20, choices=Action)
    winner = models.ForeignKey(
        Adjudication, models.CASCADE, related_name="+", null=True, blank=True, db_index=False
    )
    edit = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    metadata = ExactJSONField(default=dict)
    # The quorum when it was cast, so that lowering the policy approves nothing by itself.
    needed = models.SmallIntegerField(default=1)

    state = models.CharField(max_length=9, choices=State, default=State.UNDOABLE)
    cause = models.CharField(max_length=9, choices=Cause, blank=True)
    effective_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item"], condition=Q(state="undoable"), name="one_vote_holds_an_item"
            )
        ]
        indexes = [
            models.Index(fields=["item", "user", "state"], name="vote_by_item"),
            models.Index(fields=["state", "effective_at"], name="vote_due"),
            models.Index(fields=["user", "tenant", "state", "id"], name="vote_by_owner"),
        ]

    def __str__(self) -> str:
        return f"Vote #{self.pk}"


class Skip(models.Model):
    """An item that a reviewer has put off until their next round."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="skips", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="skips")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "user"], name="one_skip_each")]

    def __str__(self) -> str:
        return f"Skip #{self.pk}"
