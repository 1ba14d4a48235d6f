"""All that a superuser may do: create a tenant, and appoint its first manager."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from reviewqueue.domain.actors import Actor
from reviewqueue.domain.team import invitations, tenants
from reviewqueue.models import Invitation, Tenant
from reviewqueue.web import guards
from reviewqueue.web.accounts.forms import AppointForm, NewTenantForm
from reviewqueue.web.guards import Request
from reviewqueue.web.refusing import answers_refusals


@guards.superusers
@require_http_methods(["GET", "POST"])
def new_tenant(request: Request) -> HttpResponse:
    form = NewTenantForm(request)
    if form.is_valid():
        with form.showing_refusals(), transaction.atomic():
            typed = {key: form.cleaned_data[key] for key in ("slug", "name", "public_id")}
            return _appoint(request, tenants.create(by=Actor.person(request.user), **typed), form)
    return form.page("team/new_tenant.html")


@guards.superusers
@require_http_methods(["GET", "POST"])
@answers_refusals
def appoint(request: Request, slug: str) -> HttpResponse:
    """For a tenant whose first manager never came."""
    tenant, form = get_object_or_404(invitations.vacant_tenants(), slug=slug), AppointForm(request)
    if form.is_valid():
        with form.showing_refusals():
            return _appoint(request, tenant, form)
    return form.page("team/new_tenant.html", vacant=tenant)


def _appoint(request: Request, tenant: Tenant, form: AppointForm) -> HttpResponse:
    manager = form.cleaned_data["manager"]
    if link := tenants.appoint(tenant, manager, by=request.user):
        context = {"vacant": tenant, "link": link, "days": Invitation.LIFETIME.days}
        return render(request, "team/new_tenant.html", context)
    messages.success(request, f"{manager} now manages {tenant}.")
    return redirect("home")
