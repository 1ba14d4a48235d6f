from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from reviewqueue.domain.team import access, invitations
from reviewqueue.web import guards
from reviewqueue.web.guards import Request
from reviewqueue.web.presentation import notices


@guards.signed_in
@require_safe
def home(request: Request) -> HttpResponse:
    """The list of tenants, skipped for someone who has just the one."""
    tenants = list(access.visible_to(request.user))
    if len(tenants) == 1 and not access.audits(request.user):
        return redirect(tenants[0])
    roles = {each.tenant_id: each.get_role_display() for each in request.user.memberships.all()}
    listed = [(tenant, roles.get(tenant.pk, "Auditor")) for tenant in tenants]
    vacant = set(invitations.vacant_tenants()) if request.user.is_superuser else set()
    lost = "" if tenants else notices.lost_with_role(request.user)
    return render(request, "home.html", {"tenants": listed, "vacant": vacant, "lost": lost})
