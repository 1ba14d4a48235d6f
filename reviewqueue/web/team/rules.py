"""The policy and the pause switch."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST

from reviewqueue.domain.actors import Actor
from reviewqueue.domain.team import members, policy
from reviewqueue.models import Membership
from reviewqueue.web import guards
from reviewqueue.web.guards import Request
from reviewqueue.web.refusing import answers_refusals
from reviewqueue.web.team.forms import PolicyForm


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def edit(request: Request, manager: Membership) -> HttpResponse:
    form = PolicyForm(request, manager.tenant)
    if form.is_valid():
        with form.showing_refusals(), members.managing(manager) as tenant:
            seen, by = form.cleaned_data["seen"], Actor.person(manager.user)
            changed = policy.change(tenant, form.rules, seen=seen, by=by)
            messages.success(request, "The policy is saved." if changed else "Nothing had changed.")
            return redirect("policy", tenant.slug)
    return form.page(
        "team/policy.html",
        section="settings",
        deciders=manager.tenant.memberships.deciding().count(),
        most_needed=max(manager.tenant.approvals.values(), default=1),
    )


@guards.managers
@require_POST
@answers_refusals
def switch(request: Request, manager: Membership, paused: bool) -> HttpResponse:
    with members.managing(manager) as tenant:
        policy.set_paused(tenant, paused, by=Actor.person(manager.user))
    if not paused:  # a banner on every page says the opposite
        messages.success(request, f"{tenant} is running again.")
    return redirect("settings", tenant.slug)
