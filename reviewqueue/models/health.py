from django.db import models


class Heartbeat(models.Model):
    """When a background job last finished a round, on any node."""

    job = models.CharField(max_length=50, primary_key=True)
    at = models.DateTimeField()
    key_fingerprint = models.CharField(max_length=16)  # of that node's secret key

    def __str__(self) -> str:
        return self.job
