"""Whether the background work is being done."""

from collections.abc import Set
from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewqueue.models import Heartbeat, Tenant

BEAT_EVERY = timedelta(seconds=15)
STALLED_AFTER = timedelta(minutes=1)
# Without it no decision takes effect. Other jobs may rightly spend minutes on a round.
VITAL_JOB = "votes"


def succeeded(job: str, failing: Set[int]) -> bool:
    """Whether a round that left these tenants out earns a beat.

    The vital job's does while any tenant is served, or one bad row would have a load balancer drop
    every node. What it left out shows in the metrics as the votes' delay.
    """
    return not failing or (job == VITAL_JOB and Tenant.objects.exclude(pk__in=failing).exists())


def beat(job: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(job=job, at=timezone.now(), key_fingerprint=_key_fingerprint())],
        update_conflicts=True,
        unique_fields=["job"],
        update_fields=["at", "key_fingerprint"],
    )


def worker_is_alive() -> bool:
    return Heartbeat.objects.filter(job=VITAL_JOB, at__gt=timezone.now() - STALLED_AFTER).exists()


def key_differs() -> bool:
    """Whether the database was last served with another secret key than this process's."""
    last = Heartbeat.objects.filter(job=VITAL_JOB)
    return last.exclude(key_fingerprint=_key_fingerprint()).exists()


def _key_fingerprint() -> str:
    return salted_hmac("reviewqueue.fingerprint", "", algorithm="sha256").hexdigest()[:16]
