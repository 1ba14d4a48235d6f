"""What the audit side keeps besides the ledger. None of it is history."""

from django.db import models
from django.utils import timezone

from reviewqueue.models.fields import ID_LENGTH, ExactJSONField
from reviewqueue.models.items import Item
from reviewqueue.models.tenants import Tenant


class AuditedCase(Item):
    """A case as the admin lists it: its item, and nothing from the table that holds its text."""

    class Meta:
        proxy = True
        verbose_name = "case"


class AuditedAdjudication(Item):
    class Meta:
        proxy = True
        verbose_name = "adjudication"


class Verification(models.Model):
    """One check of a tenant's history: waiting for the worker, or finished."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="verifications")
    requested_by = models.CharField(max_length=ID_LENGTH)
    checkpoints = ExactJSONField(default=list)  # the [sequence, hash] pairs that it must find
    finished_at = models.DateTimeField(null=True, blank=True)
    sequence = models.BigIntegerField(default=0)  # the newest entry that it covers
    problem = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["id"], condition=models.Q(finished_at=None), name="verification_waiting"
            )
        ]

    def __str__(self) -> str:
        return f"Verification #{self.pk}"


class PendingScrub(models.Model):
    """An erasure whose bytes may linger in SQLite's files. It outlives a crash, as they do."""

    created_at = models.DateTimeField(default=timezone.now)
    rewritten = models.BooleanField(default=False)  # all that is left is to empty the WAL

    def __str__(self) -> str:
        return f"Pending scrub #{self.pk}"
