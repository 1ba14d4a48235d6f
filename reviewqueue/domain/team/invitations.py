"""Bringing someone into a tenant with a one-time link."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Invalid, NotFound
from reviewqueue.domain.team import accounts, exposure, links, members
from reviewqueue.models import EventType, Invitation, Item, Membership, Role, Tenant, User


def vacant_tenants() -> QuerySet[Tenant]:
    """Those with nobody and nothing in them, so that a first manager gains no one's text."""
    people, work = (rows.objects.filter(tenant=OuterRef("pk")) for rows in (Membership, Item))
    return Tenant.objects.filter(~Exists(people), ~Exists(work))


def usable() -> QuerySet[Invitation]:
    """An invitation is good only while its issuer could still issue it."""
    manager = members.managers().filter(tenant=OuterRef("tenant"), user=OuterRef("issued_by"))
    first = Q(issued_by__is_superuser=True, tenant__in=vacant_tenants())
    return Invitation.objects.filter(Exists(manager) | first, expires_at__gt=timezone.now())


def invite(tenant: Tenant, role: Role, *, by: User, label: str = "") -> str:
    """Returns the link."""
    with locked(tenant.pk) as tenant:
        invitation = Invitation(tenant=tenant, role=role, label=label, issued_by=by)
        address = links.issue(invitation)
        _record(invitation, EventType.MEMBER_INVITED, by)
        return address


def revoke(tenant: Tenant, invitation_id: int, *, by: User) -> None:
    with locked(tenant.pk) as tenant:
        invitation = tenant.invitations.filter(pk=invitation_id).first()
        if invitation is None:
            raise NotFound
        _record(invitation, EventType.INVITATION_REVOKED, by)
        invitation.delete()


def find(secret: str) -> Invitation:
    return links.find(usable().select_related("tenant", "issued_by"), secret)


def accept(secret: str, user: User) -> Membership:
    with locked(find(secret).tenant_id) as tenant:
        invitation = find(secret)
        number, sender, role = invitation.pk, invitation.issued_by.username, Role(invitation.role)
        links.spend(invitation)
        by = Actor.person(user)
        return members.add(tenant, user, role, by=by, invitation=number, invited_by=sender)


def accept_as_newcomer(secret: str, username: str, password: str) -> Membership:
    """The only way to make an account with a password from a browser, after the first."""
    with transaction.atomic():
        return accept(secret, accounts.create(username, password))


def accept_afresh(secret: str, user: User, password: str) -> Membership:
    """For an exposed account: a new password becomes the only way in as it joins."""
    if user.check_password(password):
        raise Invalid("password", "Choose a password that this account has not had.")
    with locked(find(secret).tenant_id):
        user = exposure.hold(user)
        exposure.end_every_way_in(user)
        member = accept(secret, user)
        accounts.set_password(user, password)
        return member


def _record(invitation: Invitation, event: EventType, by: User) -> None:
    ledger.record(
        invitation.tenant, event, Actor.person(by), invitation=invitation.pk, role=invitation.role
    )
