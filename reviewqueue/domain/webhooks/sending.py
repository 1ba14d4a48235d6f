"""Sending one webhook's messages, at least once: each is marked only after its answer."""

import random
import time
from collections import defaultdict
from contextlib import closing, suppress
from datetime import timedelta
from http import HTTPStatus

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from reviewqueue.domain.actors import SYSTEM
from reviewqueue.domain.refusals import NotFound
from reviewqueue.domain.webhooks import endpoints, signing
from reviewqueue.domain.webhooks.transport import Answer, Receiver
from reviewqueue.models import Message, Topic, Webhook

State = Message.State

BATCH = 200
BATCH_SECONDS = 1.0  # then it looks again at the webhook, which a manager may have changed
PRUNED_AT_ONCE = 2000

# The specification's schedule: ten attempts over three days.
BACK_OFF = [
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
]
KEPT = {
    State.DELIVERED: timedelta(days=7),
    State.FAILED: timedelta(days=30),
    State.WAITING: timedelta(days=30),  # overdue by this much: nobody is coming back for it
}

# These are about the receiver, not the message, so its other messages wait as well.
DOWN_OR_BUSY = {None, 410, 429, 502, 503, 504}
SHORTEST_REST, LONGEST_REST = 5, 3600


def ready() -> QuerySet[Webhook]:
    now = timezone.now()
    return Webhook.objects.filter(enabled=True, tenant__paused=False, resting_until__lte=now)


def due() -> QuerySet[Message]:
    return Message.objects.filter(state=State.WAITING, due_at__lte=timezone.now())


def send_batch(webhook_id: int) -> int:
    """Try the messages that have been due for longest. Returns how many were tried."""
    webhook = ready().filter(pk=webhook_id).first()
    messages = list(due().filter(webhook=webhook_id).order_by("due_at", "id")[:BATCH])
    if not (webhook and messages):
        return 0
    if not connection.in_atomic_block:
        connection.close()  # or slow receivers would hold the whole pool
    answers = _post(webhook, messages)
    _record(webhook, list(zip(messages, answers, strict=False)))
    return len(answers)


def prune() -> bool:
    """Forget old messages, and secrets past their overlap. Returns whether there may be more."""
    now, more = timezone.now(), False
    if (stale := Webhook.objects.filter(old_secret_until__lte=now)).exists():
        stale.update(old_secret="", old_secret_until=None)
    for state, kept in KEPT.items():
        # Naming the webhooks makes this a range of the index for each.
        old = Message.objects.filter(
            webhook__in=Webhook.objects.all(), state=state, due_at__lt=now - kept
        )
        if pks := list(old.values_list("pk", flat=True)[:PRUNED_AT_ONCE]):
            Message.objects.filter(pk__in=pks, due_at__lt=now - kept).delete()  # unless replayed
            more = True
    return more


def _post(webhook: Webhook, messages: list[Message]) -> list[Answer]:
    if not (signers := signing.signers(webhook)):
        return [Answer(problem=Message.Problem.SECRET)]
    answers, until = [], time.monotonic() + BATCH_SECONDS
    with closing(Receiver(webhook.url)) as receiver:
        for message in messages:
            body = message.body
            answers.append(receiver.post(body.encode(), signing.headers(message, body, signers)))
            if answers[-1].status in DOWN_OR_BUSY or time.monotonic() > until:
                break
    return answers


def _record(webhook: Webhook, tried: list[tuple[Message, Answer]]) -> None:
    """One UPDATE for all the messages that fared alike."""
    now, alike = timezone.now(), defaultdict(list)
    for message, answer in tried:
        alike[answer, *_next_step(message, answer)].append(message.pk)
    with transaction.atomic():
        for (answer, state, wait), pks in alike.items():
            Message.objects.filter(pk__in=pks, state=State.WAITING).update(
                state=state,
                due_at=now + wait * random.uniform(1, 1.1),  # noqa: S311
                attempts=F("attempts") + 1,
                status=answer.status,
                problem=answer.problem,
            )
    _, last = tried[-1]
    unchanged = Webhook.objects.filter(pk=webhook.pk, url=webhook.url)
    if last.status in DOWN_OR_BUSY:
        rest = min(max(last.retry_after, SHORTEST_REST), LONGEST_REST)
        unchanged.update(resting_until=now + timedelta(seconds=rest))
    if last.status == HTTPStatus.GONE and unchanged.exists():
        with suppress(NotFound):
            endpoints.change(webhook, enabled=False, by=SYSTEM)


def _next_step(message: Message, answer: Answer) -> tuple[State, timedelta]:
    if answer.accepted:
        return State.DELIVERED, timedelta()
    if message.topic == Topic.TEST or message.attempts >= len(BACK_OFF):
        return State.FAILED, timedelta()
    return State.WAITING, BACK_OFF[message.attempts]
