"""Making and finding one-time links, which stand in for a mail server."""

import secrets
from typing import TypeVar

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from reviewqueue.domain import digests
from reviewqueue.domain.refusals import NotFound
from reviewqueue.models import Link

L = TypeVar("L", bound=Link)


class DeadLink(NotFound):
    message = "This link has been used, has expired or was withdrawn. Ask for a new one."


def issue(link: Link) -> str:
    """Store the link and return its address, which cannot be had again."""
    now, secret = timezone.now(), secrets.token_urlsafe(32)
    type(link)._default_manager.filter(expires_at__lte=now).delete()
    link.digest, link.expires_at = digests.sha256(secret), now + link.LIFETIME
    link.save()
    return settings.PUBLIC_URL + reverse(link.URL_NAME, args=[secret])


def find(among: QuerySet[L], secret: str) -> L:
    link = among.filter(digest=digests.sha256(secret), expires_at__gt=timezone.now()).first()
    if link is None:
        raise DeadLink
    return link


def spend(link: Link) -> None:
    """Of several people who use a link at once, only one deletes its row."""
    deleted, _ = link.delete()
    if not deleted:
        raise DeadLink
