"""Counts kept ahead of time for the insights page. They hold nothing that is erasable."""

from django.db import models

from reviewqueue.models.fields import ExactJSONField
from reviewqueue.models.tenants import Tenant


class Grain(models.TextChoices):
    HOUR = "hour"
    DAY = "day"
    MONTH = "month"


class Rollup(models.Model):
    """How far a tenant's history has been counted."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True)
    sequence = models.BigIntegerField(default=0)  # of the last ledger entry
    last_item = models.BigIntegerField(default=0)
    backlog = models.BigIntegerField(default=0)
    last_decided = ExactJSONField(default=dict)  # by whom, and when in seconds: for their pace

    def __str__(self) -> str:
        return f"Rollup to entry {self.sequence}"


class Tally(models.Model):
    """What happened in one hour, day or month, in UTC."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="tallies", db_index=False)
    grain = models.CharField(max_length=5, choices=Grain)
    start = models.DateTimeField()
    counts = ExactJSONField(default=dict)  # see `domain.insights.counts`

    class Meta:
        verbose_name_plural = "tallies"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "grain", "start"], name="one_tally_a_period")
        ]

    def __str__(self) -> str:
        return f"The {self.grain} from {self.start:%Y-%m-%d %H:%M}"
