"""Creating a tenant, and the installation's first one."""

from typing import Any

from django.db import transaction

from reviewqueue.domain import ledger, validation
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Forbidden, Invalid
from reviewqueue.domain.team import accounts, invitations, links, members, policy
from reviewqueue.models import EventType, Membership, Role, SetUpLink, Tenant, User

REASON_PRESETS = (
    "Not supported by the evidence",
    "Factually wrong",
    "Against policy",
    "Contains personal data",
    "Incomplete or unclear",
)


def create(slug: str, *, by: Actor, name: str = "", public_id: str = "", **rules: Any) -> Tenant:
    """`rules` are the policy's fields that should not have their defaults."""
    rules = {"reason_presets": list(REASON_PRESETS)} | rules
    name, public_id = name.strip() or slug, public_id.strip() or slug
    tenant = Tenant(slug=slug, name=name, public_id=public_id, **rules)
    policy.check(tenant)
    with transaction.atomic():
        validation.save(tenant, Invalid("slug", "Another tenant has just taken this or its id."))
        ledger.record(tenant, EventType.TENANT_CREATED, by, **policy.recorded(tenant))
    return tenant


def appoint(tenant: Tenant, manager: User | None, *, by: User) -> str:
    """A superuser's one power over a tenant. With None, returns a link for its first manager."""
    with locked(tenant.pk) as tenant:
        if not (by.is_superuser and invitations.vacant_tenants().filter(pk=tenant.pk).exists()):
            raise Forbidden("Only a tenant with no members and no items can be given a manager.")
        tenant.invitations.all().delete()
        if manager is None:
            return invitations.invite(tenant, Role.MANAGER, by=by)
        members.add(tenant, manager, Role.MANAGER, by=Actor.person(by))
        return ""


def set_up_link() -> str | None:
    """A link for the first account, unless there is one. It replaces any earlier link."""
    with transaction.atomic():
        SetUpLink.objects.all().delete()
        return None if User.objects.exists() else links.issue(SetUpLink())


def find_set_up_link(secret: str) -> SetUpLink:
    if User.objects.exists():
        raise links.DeadLink
    return links.find(SetUpLink.objects.all(), secret)


def set_up(secret: str, *, username: str, password: str, slug: str, name: str) -> Membership:
    """Make the first account, a superuser, and a tenant for it to manage."""
    with transaction.atomic():
        links.spend(find_set_up_link(secret))
        user = accounts.create(username, password, superuser=True)
        by = Actor.person(user)
        return members.add(create(slug, name=name, by=by), user, Role.MANAGER, by=by)
