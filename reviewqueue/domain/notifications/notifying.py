"""Sending each channel its news: from one node, and at most once a minute for each tenant."""

import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.domain.locking import locked
from reviewqueue.domain.notifications import channels, news
from reviewqueue.domain.notifications.channels import Channel
from reviewqueue.models import Bridge, Item, Tenant

logger = logging.getLogger(__name__)

REST = timedelta(minutes=1)
# With no news the marks move on this often, or each look would cover more of the backlog.
CATCH_UP = timedelta(minutes=10)


@dataclass
class Notifier:
    started: datetime = field(default_factory=timezone.now)

    def run(self, tenants: Round = PLAIN) -> None:
        for channel in channels.configured():
            candidates = _candidates(channel).values_list("pk", flat=True)
            tenants.each(candidates, partial(self._look, channel))

    def _look(self, channel: Channel, tenant_id: int) -> None:
        tenant = Tenant.objects.get(pk=tenant_id)
        if self._untold(tenant, channel):  # most have no news, and are spared the lock
            self._tell(tenant, channel)

    def _untold(self, tenant: Tenant, channel: Channel) -> news.News | None:
        watch = tenant.watches.filter(channel=channel.key).first()
        if watch and watch.resting_until > timezone.now():
            return None
        found = news.gather(tenant, watch.marks if watch else {}, listening_since=self.started)
        behind = watch is None or watch.resting_until < found.now - CATCH_UP
        return found if found.lines or behind else None

    def _tell(self, tenant: Tenant, channel: Channel) -> None:
        """The rest is also this node's claim. The marks move only once the channel has the news."""
        with locked(tenant.pk) as tenant:
            if not (found := self._untold(tenant, channel)):
                return
            if not found.lines:
                moved = {"marks": found.marks, "resting_until": found.now}
                tenant.watches.update_or_create(channel=channel.key, defaults=moved)
                return
            claim = {"resting_until": found.now + REST}
            watch, _ = tenant.watches.update_or_create(channel=channel.key, defaults=claim)
        if channel.send(f"reviewqueue: {tenant.slug}", "\n".join(found.lines)):
            watch.marks = found.marks
            watch.save(update_fields=["marks"])
        else:
            logger.warning(
                "Entry %s of REVIEWQUEUE_NOTIFY did not take a notification. "
                "It will be tried again in a minute.",
                channel.number,
            )


def _candidates(channel: Channel) -> QuerySet[Tenant]:
    waiting = Exists(Item.objects.pending().filter(tenant=OuterRef("pk")))
    tenants = Tenant.objects.filter(waiting | Exists(Bridge.objects.filter(tenant=OuterRef("pk"))))
    return tenants.filter(slug=channel.slug) if channel.slug else tenants
