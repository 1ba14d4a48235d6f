"""Webhooks' secrets, and the headers that they sign."""

import secrets
from base64 import b64encode
from contextlib import suppress

import standardwebhooks
from django.utils import timezone

from reviewqueue.domain import sealing
from reviewqueue.models import Message, Webhook

PURPOSE = "webhooks"


def give_new_secret(webhook: Webhook) -> str:
    secret = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
    webhook.secret = sealing.seal(PURPOSE, secret)
    return secret


def signers(webhook: Webhook) -> list[standardwebhooks.Webhook]:
    """One for each secret in force that the server can still read."""
    found = []
    for sealed in (webhook.secret, webhook.old_secret) if webhook.rotating else (webhook.secret,):
        with suppress(sealing.KeyChanged):
            found.append(standardwebhooks.Webhook(sealing.unseal(PURPOSE, sealed)))
    return found


def headers(message: Message, body: str, by: list[standardwebhooks.Webhook]) -> dict[str, str]:
    now = timezone.now()
    return {
        "content-type": "application/json",
        "user-agent": "reviewqueue",
        "webhook-id": message.public_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(each.sign(message.public_id, now, body) for each in by),
    }
