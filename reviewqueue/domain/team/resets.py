"""Letting someone back into their account, without a mail server."""

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.db import transaction

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import OPERATOR, Actor
from reviewqueue.domain.refusals import Forbidden
from reviewqueue.domain.team import access, accounts, links, members
from reviewqueue.models import EventType, ResetLink, Tenant, User


def may_reset(manager: User, user: User) -> bool:
    """Whoever holds the link becomes the user, so it must open nothing but the manager's tenant."""
    match list(user.memberships.values_list("tenant", flat=True)[:2]):
        case [tenant_id] if user != manager and not access.audits(user):
            return members.managers().filter(tenant=tenant_id, user=manager).exists()
    return False


def issue(user: User, *, by: User | None) -> str:
    """A link from a manager, or with None from the operator. It replaces any earlier one."""
    if by and not may_reset(by, user):
        raise Forbidden("Only the server's operator can reset this account.")
    with transaction.atomic():
        if by or accounts.can_sign_in(user):  # a new account's first link resets nothing
            actor = Actor.person(by) if by else OPERATOR
            for tenant in Tenant.objects.filter(memberships__user=user).order_by("pk"):
                ledger.record(tenant, EventType.SIGN_IN_RESET, actor, member=user.username)
        ResetLink.objects.filter(user=user).delete()
        return links.issue(ResetLink(user=user, issued_by=by))


def find(secret: str) -> ResetLink:
    link = links.find(ResetLink.objects.select_related("user", "issued_by"), secret)
    # Since it was issued, the account may have joined another tenant, or the manager left.
    if link.issued_by and not may_reset(link.issued_by, link.user):
        raise links.DeadLink
    return link


def complete(secret: str, password: str) -> User:
    """Leave the new password as the only way in, so that two people never share the account."""
    with transaction.atomic():
        link = find(secret)
        links.spend(link)
        user = link.user
        accounts.set_password(user, password)
        for way_in in (Authenticator, EmailAddress, SocialAccount):
            way_in.objects.filter(user=user).delete()
        User.objects.filter(pk=user.pk).update(email="")
        return user
