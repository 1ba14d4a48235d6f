"""A thread for each webhook that is owed something, so that a slow receiver delays no other."""

import logging
import threading
import time
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from reviewqueue.domain.webhooks import sending
from reviewqueue.models import Webhook

logger = logging.getLogger(__name__)

CLAIM = timedelta(seconds=6)  # how long a dead node's webhooks wait for another
RENEW_WITHIN = timedelta(seconds=4)
AFTER_A_FAILURE = 5.0


class Dispatcher:
    """Claims webhooks for this node. A claim that lapses costs a repeat, never a message."""

    def __init__(self) -> None:
        self.senders: dict[int, threading.Thread] = {}

    def run(self) -> None:
        self._tend_claims()
        unclaimed = sending.ready().filter(claimed_until__lte=timezone.now())
        owed = unclaimed.filter(Exists(sending.due().filter(webhook=OuterRef("pk"))))
        for pk in set(owed.values_list("pk", flat=True)) - self.senders.keys():
            if _claim(unclaimed.filter(pk=pk), until=timezone.now() + CLAIM):
                sender = threading.Thread(
                    target=_send, args=[pk], name=f"webhook-{pk}", daemon=True
                )
                sender.start()
                self.senders[pk] = sender

    def _tend_claims(self) -> None:
        now = timezone.now()
        if done := [pk for pk, sender in self.senders.items() if not sender.is_alive()]:
            _claim(Webhook.objects.filter(pk__in=done), until=now)
            self.senders = {pk: each for pk, each in self.senders.items() if pk not in done}
        lapsing = Webhook.objects.filter(pk__in=self.senders, claimed_until__lt=now + RENEW_WITHIN)
        if lapsing.exists():  # on SQLite, even an UPDATE of nothing waits its turn
            _claim(lapsing, until=now + CLAIM)


def _claim(webhooks: QuerySet[Webhook], until: datetime) -> int:
    """Passes over a row that is locked, since every tenant's webhooks would wait with it."""
    free = webhooks.select_for_update(skip_locked=True, no_key=True, of=["self"])
    with transaction.atomic():
        return Webhook.objects.filter(pk__in=free.values("pk")).update(claimed_until=until)


def _send(webhook_id: int) -> None:
    try:
        # A short batch ends the turn, so that a steady trickle is sent and recorded in batches.
        while sending.send_batch(webhook_id) == sending.BATCH:
            pass
    except Exception:
        logger.exception("Sending to webhook %s failed, and will be tried again.", webhook_id)
        time.sleep(AFTER_A_FAILURE)
    finally:
        connection.close()
