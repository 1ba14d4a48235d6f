"""Members and invitations."""

from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from reviewqueue.domain.actors import Actor
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.team import invitations, members, resets
from reviewqueue.models import Invitation, Membership, ResetLink
from reviewqueue.web import guards
from reviewqueue.web.guards import Request
from reviewqueue.web.refusing import answers_refusals
from reviewqueue.web.team.forms import InvitationForm, RoleForm


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def everyone(request: Request, manager: Membership) -> HttpResponse:
    form, link = InvitationForm(request), ""
    if form.is_valid():
        with members.managing(manager) as tenant:
            link = invitations.invite(tenant, by=manager.user, **form.cleaned_data)
        form = InvitationForm(request, blank=True)
    two_step = Exists(Authenticator.objects.filter(user=OuterRef("user")))
    people = manager.tenant.memberships.select_related("user").annotate(two_step=two_step)
    waiting = invitations.usable().filter(tenant=manager.tenant).select_related("issued_by")
    return form.page(
        "team/members.html",
        section="settings",
        members=people.order_by(Lower("user__username")),
        invitations=waiting.order_by("pk"),
        link=link,
        days=Invitation.LIFETIME.days,
    )


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def one(request: Request, manager: Membership, pk: int) -> HttpResponse:
    member = _colleague(manager, pk)
    form = RoleForm(request, initial={"role": member.role})
    if form.is_valid():
        role = form.cleaned_data["role"]
        with form.showing_refusals(), members.managing(manager):
            members.change_role(member, role, by=Actor.person(manager.user))
            messages.success(request, f"{member.user} is a {role}.")
            return redirect("inbox" if member == manager else "settings", manager.tenant.slug)
    may_reset = resets.may_reset(manager.user, member.user)
    return form.page("team/member.html", section="settings", member=member, may_reset=may_reset)


@guards.managers
@require_POST
@answers_refusals
def remove(request: Request, manager: Membership, pk: int) -> HttpResponse:
    member = _colleague(manager, pk)
    try:
        with members.managing(manager):
            members.remove(member, by=Actor.person(manager.user))
    except Invalid as refusal:
        messages.error(request, refusal.problem)
        return redirect("member", manager.tenant.slug, pk)
    messages.success(request, f"{member.user} is no longer a member of {manager.tenant}.")
    return redirect("home") if member == manager else redirect("settings", manager.tenant.slug)


@guards.managers
@require_POST
@answers_refusals
def reset(request: Request, manager: Membership, pk: int) -> HttpResponse:
    member = _colleague(manager, pk)
    with members.managing(manager):
        link = resets.issue(member.user, by=manager.user)
    context = {"member": member, "link": link, "days": ResetLink.LIFETIME.days}
    return render(request, "team/reset.html", context | {"section": "settings"})


@guards.managers
@require_POST
@answers_refusals
def revoke_invitation(request: Request, manager: Membership, pk: int) -> HttpResponse:
    with members.managing(manager) as tenant:
        invitations.revoke(tenant, pk, by=manager.user)
    messages.success(request, "That link no longer works.")
    return redirect("settings", tenant.slug)


def _colleague(manager: Membership, pk: int) -> Membership:
    return get_object_or_404(manager.tenant.memberships.select_related("user"), pk=pk)
