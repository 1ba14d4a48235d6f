"""What a signed-in person may see of a tenant. Tokens are in `tokens`."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from reviewqueue.models import Auditor, Membership, Tenant, User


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
    for member in user.memberships.filter(tenant__slug=slug).select_related("tenant"):
        return Access(member.tenant, user, member)
    tenant = audited_by(user).filter(slug=slug).first()
    return Access(tenant, user, None) if tenant else None


def audits(user: User) -> bool:
    return user.is_superuser or Auditor.objects.filter(user=user).exists()


def audited_by(user: User) -> QuerySet[Tenant]:
    if user.is_superuser or Auditor.objects.filter(user=user, all_tenants=True).exists():
        return Tenant.objects.all()
    return Tenant.objects.filter(auditors__user=user)


def visible_to(user: User) -> QuerySet[Tenant]:
    own, audited = user.memberships.values("tenant"), audited_by(user).values("pk")
    return Tenant.objects.filter(Q(pk__in=own) | Q(pk__in=audited)).order_by("name")
