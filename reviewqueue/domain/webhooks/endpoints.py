"""What a manager does with a tenant's webhooks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.validators import RegexValidator
from django.utils import timezone

from reviewqueue.domain import ledger, validation
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Invalid, NotFound
from reviewqueue.domain.webhooks import addresses, outbox, signing
from reviewqueue.models import EventType, Message, Tenant, Topic, Webhook

MOST = 10
OVERLAP = timedelta(days=1)
TOPICS = [topic for topic in Topic if topic != Topic.TEST]

NOT_A_URL = "Give an address such as https://example.com/hooks."
ASK_THE_OPERATOR = "unless the server's operator lists it in REVIEWQUEUE_WEBHOOK_NETWORKS."
_plain_ascii = RegexValidator(
    r"\A[!-~]*\Z", "Percent-encode spaces and accents, and write the host in its xn-- form."
)


def add(tenant: Tenant, url: str, topics: Collection[str], *, by: Actor) -> tuple[Webhook, str]:
    """Returns the webhook and its secret, which is not shown again."""
    with locked(tenant.pk) as tenant:
        if tenant.webhooks.count() >= MOST:
            raise Invalid("", f"A tenant can have at most {MOST} webhooks.")
        webhook = Webhook(tenant=tenant, url=url, topics=sorted(set(topics)))
        secret = signing.give_new_secret(webhook)
        _check(webhook)
        webhook.save()
        _record(webhook, EventType.WEBHOOK_ADDED, by, topics=webhook.topics)
        return webhook, secret


def change(webhook: Webhook, *, by: Actor, **values: Any) -> bool:
    """Set any of `url`, `topics` and `enabled`. Returns whether that changed anything."""
    if "topics" in values:
        values["topics"] = sorted(set(values["topics"]))
    with _current(webhook) as webhook:
        changed = [name for name, value in values.items() if value != getattr(webhook, name)]
        if not changed:
            return False
        for name in changed:
            setattr(webhook, name, values[name])
        if changed != ["enabled"]:  # one whose address is no longer allowed can still be stopped
            _check(webhook)
        webhook.save(update_fields=changed)
        _wake(webhook)
        now = {"topics": webhook.topics, "enabled": webhook.enabled}
        _record(webhook, EventType.WEBHOOK_CHANGED, by, changed=changed, **now)
        return True


def rotate(webhook: Webhook, *, by: Actor, overlap: bool = True) -> str:
    """Returns a new secret. With `overlap`, the old one signs too, while the receiver changes."""
    with _current(webhook) as webhook:
        webhook.old_secret = webhook.secret if overlap else ""
        webhook.old_secret_until = timezone.now() + OVERLAP if overlap else None
        secret = signing.give_new_secret(webhook)
        webhook.save(update_fields=["secret", "old_secret", "old_secret_until"])
        _record(webhook, EventType.SECRET_ROTATED, by, overlap=overlap)
        return secret


def remove(webhook: Webhook, *, by: Actor) -> None:
    with _current(webhook) as webhook:
        Webhook.objects.filter(pk=webhook.pk).delete()
        _record(webhook, EventType.WEBHOOK_REMOVED, by)


def send_test(webhook: Webhook) -> Message:
    with _current(webhook) as webhook:
        _wake(webhook)
        return outbox.test(webhook)


def replay(webhook: Webhook, message_id: int | None = None) -> int:
    """Send one message again now, or else all that failed, under the same ids. Returns how many."""
    which = {"state": Message.State.FAILED} if message_id is None else {"pk": message_id}
    with _current(webhook) as webhook:
        _wake(webhook)
        return webhook.messages.filter(**which).update(
            state=Message.State.WAITING, due_at=timezone.now(), attempts=0, status=None, problem=""
        )


@contextmanager
def _current(webhook: Webhook) -> Iterator[Webhook]:
    with locked(webhook.tenant_id) as tenant:
        if (found := tenant.webhooks.filter(pk=webhook.pk).first()) is None:
            raise NotFound
        yield found


def _wake(webhook: Webhook) -> None:
    Webhook.objects.filter(pk=webhook.pk).update(resting_until=timezone.now())


def _check(webhook: Webhook) -> None:
    if not webhook.topics or not set(webhook.topics) <= set(TOPICS):
        raise Invalid("topics", "Choose at least one of these.")
    with validation.checking("url"):
        _plain_ascii(webhook.url)
        webhook.clean_fields()
    try:
        url = urlsplit(webhook.url)
        usable = url.scheme in {"http", "https"} and url.port != 0
    except ValueError:
        usable = False
    if not (usable and url.hostname):
        raise Invalid("url", NOT_A_URL)
    if url.username is not None:
        raise Invalid("url", "Leave out the name and password: the signature proves who sent it.")
    _check_host(url.hostname, encrypted=url.scheme == "https")


def _check_host(host: str, *, encrypted: bool) -> None:
    """An early word on what can never work. The check that counts is made on connecting."""
    networks = settings.WEBHOOK_NETWORKS
    try:
        possible = addresses.permitted(ip_address(host), networks, encrypted=encrypted)
    except ValueError:  # a name
        possible = encrypted or bool(networks)
    if not possible:
        raise Invalid("url", f"It must be a public https:// address, {ASK_THE_OPERATOR}")


def _record(webhook: Webhook, event: EventType, by: Actor, **detail: Any) -> None:
    """Keeps the tenant's flag true, too. Of the address, the ledger gets only the host."""
    tenant = webhook.tenant
    tenant.has_webhooks = tenant.webhooks.filter(enabled=True).exists()
    tenant.save(update_fields=["has_webhooks"])
    host = urlsplit(webhook.url).hostname
    ledger.record(tenant, event, by, webhook=webhook.pk, host=host, **detail)
