"""The job that keeps the tallies. Any number of nodes may run it: each batch is counted once."""

from collections import defaultdict
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from reviewqueue.domain.insights import periods
from reviewqueue.domain.insights.counting import HOUR, Batch
from reviewqueue.domain.insights.counts import Counts
from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.models import Grain, Item, LedgerEntry, Rollup, Tally, Tenant


def catch_up(tenants: Round = PLAIN) -> bool:
    """Count a batch for each tenant that has news. Returns whether any has more."""
    return any(tenants.each(_behind().values_list("pk", flat=True), _roll).values())


def save(batch: Batch, after: tuple[int, int]) -> bool:
    """Add the batch to the tallies, unless another node has moved the rollup on from `after`."""
    rollup = batch.rollup
    unmoved = Rollup.objects.filter(pk=rollup.pk, sequence=after[0], last_item=after[1])
    with transaction.atomic():
        won = unmoved.update(
            sequence=rollup.sequence,
            last_item=rollup.last_item,
            backlog=rollup.backlog,
            last_decided=rollup.last_decided,
        )
        if won:
            for grain in Grain:
                _add(batch, grain)
    return bool(won)


def _behind() -> QuerySet[Tenant]:
    tenant = OuterRef("pk")
    counted = Tenant.objects.alias(
        sequence=Coalesce("rollup__sequence", 0), last_item=Coalesce("rollup__last_item", 0)
    )
    return counted.filter(
        Exists(LedgerEntry.objects.filter(tenant=tenant, sequence__gt=OuterRef("sequence")))
        | Exists(Item.objects.filter(tenant=tenant, pk__gt=OuterRef("last_item")))
    )


def _roll(tenant_id: int) -> bool:
    """The counting holds no lock, so reviewers never wait for it."""
    tenant = Tenant.objects.get(pk=tenant_id)
    rollup, _ = Rollup.objects.get_or_create(tenant=tenant)
    after = rollup.sequence, rollup.last_item
    batch = Batch(tenant, rollup)
    return save(batch, after) and batch.full


def _add(batch: Batch, grain: Grain) -> None:
    oldest = periods.latest(grain, periods.KEPT[grain])[0]
    parts = defaultdict(list)
    for hour, counts in batch.hours.items():
        if (start := periods.start_of(grain, datetime.fromtimestamp(hour * HOUR, UTC))) >= oldest:
            parts[start].append(counts)
    tallies = batch.tenant.tallies.filter(grain=grain)
    stored = {tally.start: tally for tally in tallies.filter(start__in=parts)}
    for start, added in parts.items():
        tally = stored.get(start) or Tally(tenant=batch.tenant, grain=grain, start=start)
        tally.counts = Counts(tally.counts, *added)
        tally.save()
    if parts.keys() - stored.keys():
        tallies.filter(start__lt=oldest).delete()
