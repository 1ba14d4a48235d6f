"""Letting someone back into their account, without a mail server."""

from django.db import transaction

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import OPERATOR, Actor
from reviewqueue.domain.refusals import Forbidden
from reviewqueue.domain.team import accounts, exposure, links, members
from reviewqueue.models import EventType, ResetLink, Tenant, User


def may_reset(manager: User, user: User) -> bool:
    """Whoever holds the link becomes the user, so it must open nothing but the manager's tenant."""
    manages_them = members.managers().filter(user=manager, tenant__memberships__user=user)
    return user != manager and manages_them.exists() and not exposure.opens_several(user)


def issue(user: User, *, by: User | None) -> str:
    """A link from a manager, or with None from the operator. It replaces any earlier one."""
    if by and not may_reset(by, user):
        raise Forbidden("Only the server's operator can reset this account.")
    with transaction.atomic():
        if by or accounts.can_sign_in(user):  # a new account's first link resets nothing
            _record(user, Actor.person(by) if by else OPERATOR)
        ResetLink.objects.filter(user=user).delete()
        return links.issue(ResetLink(user=user, issued_by=by))


def lock_out(user: User) -> None:
    """The operator ends every way in now, where a link ends them only once it is used."""
    with transaction.atomic():
        _record(user, OPERATOR)
        exposure.end_every_way_in(user)


def find(secret: str) -> ResetLink:
    link = links.find(ResetLink.objects.select_related("user", "issued_by"), secret)
    # Since it was issued, the account may have joined another tenant, or the manager left.
    if link.issued_by and not may_reset(link.issued_by, link.user):
        raise links.DeadLink
    return link


def complete(secret: str, password: str) -> User:
    """Leave the new password as the only way in, so that two people never share the account."""
    with transaction.atomic():
        user = exposure.hold(find(secret).user)
        links.spend(find(secret))  # again, in case it has just joined another tenant
        exposure.end_every_way_in(user)
        accounts.set_password(user, password)
        return user


def _record(user: User, by: Actor) -> None:
    for tenant in Tenant.objects.filter(memberships__user=user).order_by("pk"):
        ledger.record(tenant, EventType.SIGN_IN_RESET, by, member=user.username)
