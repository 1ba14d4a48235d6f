"""Programs' credentials. Only a hash is stored."""

import hashlib
import secrets
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.domain import ledger, validation
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Forbidden, Invalid
from reviewqueue.models import EventType, Scope, Tenant, Token
from reviewqueue.models.prepared import Prepared

USE_RECORDED_EVERY = timedelta(minutes=1)  # or every read would be a write
OWN_WORK_WARNING = "With both submit and decide, this token can approve its own work."


def issue(
    tenants: Collection[Tenant] | None,
    *,
    by: Actor,
    scopes: Collection[Scope] = (Scope.SUBMIT,),
    name: str = "default",
    lifetime: timedelta | None = None,
) -> str:
    """A new token for these tenants, or for all present and future ones if None."""
    if lifetime == timedelta():
        raise Invalid("expires", "Give at least 1s.")
    secret = f"rq_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        token = Token(
            name=name.strip(),
            digest=_digest(secret),
            scopes=sorted(set(scopes)),
            all_tenants=tenants is None,
            expires_at=timezone.now() + lifetime if lifetime else None,
        )
        with validation.checking():
            token.clean_fields()
        token.save()
        token.tenants.set(tenants or [])
        _record(token, EventType.TOKEN_CREATED, by, reach(token))
    return secret


def revoke(token: Token, *, by: Actor) -> None:
    """End the token, in every tenant that it reaches."""
    with transaction.atomic():
        if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            _record(token, EventType.TOKEN_REVOKED, by, reach(token))


def revoke_in(tenant: Tenant, token: Token, *, by: Actor) -> None:
    """Shut the token out of one tenant. Other tenants' programs go on working."""
    if token.all_tenants:
        raise Forbidden("This token is for every tenant, so only the operator can revoke it.")
    with locked(tenant.pk):
        tenants = list(reach(token))
        if tenants == [tenant]:
            revoke(token, by=by)
        elif tenant in tenants:
            token.tenants.remove(tenant)
            _record(token, EventType.TOKEN_REVOKED, by, [tenant])


def reaching(tenant: Tenant) -> QuerySet[Token]:
    """The tenant's tokens, dead ones too. One that names other tenants is marked `shared`."""
    elsewhere = Tenant.objects.filter(tokens=OuterRef("pk")).exclude(pk=tenant.pk)
    tokens = Token.objects.filter(Q(all_tenants=True) | Q(pk__in=tenant.tokens.all()))
    return tokens.annotate(shared=Exists(elsewhere))


def find(secret: str) -> Token:
    if token := _by_digest.first(_digest(secret)):
        return token
    raise Token.DoesNotExist


def authenticate(secret: str) -> Token | None:
    now = timezone.now()
    try:
        token = find(secret)
    except Token.DoesNotExist:
        return None
    if token.revoked_at or token.expired:
        return None
    if token.last_used_at is None or now - token.last_used_at > USE_RECORDED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def reach(token: Token) -> QuerySet[Tenant]:
    return Tenant.objects.all() if token.all_tenants else Tenant.objects.filter(tokens=token)


def reached(token: Token, public_id: str | None) -> list[Tenant]:
    """The token's tenants, or the one of them with this id. Every API call asks this."""
    if token.all_tenants:
        return _named.objects(public_id) if public_id else list(reach(token))
    return _named_by.objects(token, public_id) if public_id else _listed_by.objects(token)


@Prepared
def _by_digest(digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=digest)


@Prepared
def _named(public_id: str) -> QuerySet[Tenant]:
    return Tenant.objects.filter(public_id=public_id)


@Prepared
def _named_by(token: Token, public_id: str) -> QuerySet[Tenant]:
    return Tenant.objects.filter(tokens=token, public_id=public_id)


@Prepared
def _listed_by(token: Token) -> QuerySet[Tenant]:
    return Tenant.objects.filter(tokens=token)


def _record(token: Token, event: EventType, by: Actor, tenants: Iterable[Tenant]) -> None:
    for tenant in sorted(tenants, key=lambda tenant: tenant.pk):  # in one order, so no deadlock
        ledger.record(tenant, event, by, token=token.pk, name=token.name, scopes=token.scopes)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
