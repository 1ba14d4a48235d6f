"""What a signed-in person may see of a tenant. Tokens are in `tokens`."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from reviewqueue.models import Auditor, Membership, Tenant, User
from reviewqueue.models.prepared import Prepared


@dataclass(frozen=True)
class Access:
    tenant: Tenant
    user: User
    member: Membership | None  # None for an auditor or superuser, who sees no private text

    @property
    def decides(self) -> bool:
        return self.member is not None and self.member.decides

    @property
    def manages(self) -> bool:
        return self.member is not None and self.member.manages


def to_tenant(user: User, slug: str) -> Access | None:
    """None for an outsider, who must not learn that the tenant exists."""
    member, tenant = _membership.first(slug, user.pk), _tenant.first(slug)
    if member and tenant:
        member.tenant, member.user = tenant, user
        return Access(tenant, user, member)
    audited = audited_by(user).filter(slug=slug).exists()
    return Access(tenant, user, None) if audited and tenant else None


def audits(user: User) -> bool:
    return user.is_superuser or bool(_auditor.count(user.pk))


def audited_by(user: User) -> QuerySet[Tenant]:
    if user.is_superuser or Auditor.objects.filter(user=user, all_tenants=True).exists():
        return Tenant.objects.all()
    return Tenant.objects.filter(auditors__user=user)


def visible_to(user: User) -> QuerySet[Tenant]:
    own, audited = user.memberships.values("tenant"), audited_by(user).values("pk")
    return Tenant.objects.filter(Q(pk__in=own) | Q(pk__in=audited)).order_by("name")


@Prepared
def joined_by(user_id: int) -> QuerySet[Tenant]:
    """The first of a person's own tenants, for the switcher."""
    return (
        Tenant.objects.filter(memberships__user=user_id).only("slug", "name").order_by("name")[:30]
    )


@Prepared
def _tenant(slug: str) -> QuerySet[Tenant]:
    return Tenant.objects.filter(slug=slug)


@Prepared
def _membership(slug: str, user_id: int) -> QuerySet[Membership]:
    return Membership.objects.filter(tenant__slug=slug, user=user_id)


@Prepared
def _auditor(user_id: int) -> QuerySet[Auditor]:
    return Auditor.objects.filter(user=user_id)
