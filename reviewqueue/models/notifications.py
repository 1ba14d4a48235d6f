from django.db import models

from reviewqueue.models.fields import ExactJSONField
from reviewqueue.models.tenants import Tenant


class Watch(models.Model):
    """How much one notification channel has been told of one tenant."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="watches", db_index=False)
    channel = models.CharField(max_length=64)  # a keyed hash of its URL, which is a credential
    marks = ExactJSONField(default=dict)  # where each kind of news left off
    resting_until = models.DateTimeField()

    class Meta:
        verbose_name_plural = "watches"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "channel"], name="one_watch_a_channel")
        ]

    def __str__(self) -> str:
        return f"Watch #{self.pk}"
