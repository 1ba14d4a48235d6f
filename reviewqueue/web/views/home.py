from django.contrib.auth.decorators import login_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from reviewqueue.domain import access
from reviewqueue.models import Tenant
from reviewqueue.web.guards import Request


@login_required
@require_safe
def home(request: Request) -> HttpResponse:
    """The list of tenants, skipped for someone who has just the one."""
    tenants = list(access.visible_to(request.user))
    if len(tenants) == 1 and not access.audits(request.user):
        return redirect(tenants[0])
    roles = {each.tenant_id: each.get_role_display() for each in request.user.memberships.all()}
    listed = [(tenant, roles.get(tenant.pk, "Auditor")) for tenant in tenants]
    return render(request, "home.html", {"tenants": listed})


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        Tenant.objects.exists()
    except DatabaseError:
        return JsonResponse({"database": "unavailable"}, status=503)
    return JsonResponse({"database": "ok"})
