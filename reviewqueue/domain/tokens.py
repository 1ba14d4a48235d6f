"""Programs' credentials. Only a hash is stored."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.models import EventType, Scope, Tenant, Token

USE_RECORDED_EVERY = timedelta(minutes=1)  # or every read would be a write


def issue(
    tenants: Collection[Tenant] | None,
    *,
    by: Actor,
    scopes: Collection[Scope] = (Scope.SUBMIT,),
    name: str = "default",
    expires_at: datetime | None = None,
) -> str:
    """A new token for these tenants, or for all present and future ones if None."""
    secret = f"rq_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        token = Token.objects.create(
            name=name,
            digest=_digest(secret),
            scopes=sorted(set(scopes)),
            all_tenants=tenants is None,
            expires_at=expires_at,
        )
        token.tenants.set(tenants or [])
        for tenant in reach(token).order_by("pk"):
            ledger.record(
                tenant, EventType.TOKEN_CREATED, by, token=token.pk, name=name, scopes=token.scopes
            )
    return secret


def authenticate(secret: str) -> Token | None:
    now = timezone.now()
    try:
        token = Token.objects.get(digest=_digest(secret))
    except Token.DoesNotExist:
        return None
    if token.revoked_at or (token.expires_at and token.expires_at <= now):
        return None
    if token.last_used_at is None or now - token.last_used_at > USE_RECORDED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def reach(token: Token) -> QuerySet[Tenant]:
    return Tenant.objects.all() if token.all_tenants else Tenant.objects.filter(tokens=token)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
