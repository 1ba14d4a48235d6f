"""The pages that one-time links open. A GET spends nothing: chat apps fetch links to preview."""

from functools import partial

from allauth.account.adapter import get_adapter
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from reviewqueue.domain.team import exposure, invitations, resets, tenants
from reviewqueue.web.accounts import second_step
from reviewqueue.web.accounts.forms import FreshStartForm, NewAccountForm, PasswordForm, SetUpForm
from reviewqueue.web.guards import Request
from reviewqueue.web.refusing import DomainForm, answers_refusals


@require_http_methods(["GET", "POST"])
@answers_refusals
def set_up(request: Request, secret: str) -> HttpResponse:
    tenants.find_set_up_link(secret)
    form = SetUpForm(request)
    if form.is_valid():
        with form.showing_refusals():
            typed = {
                key: form.cleaned_data[key] for key in ("username", "password", "slug", "name")
            }
            member = tenants.set_up(secret, **typed)
            get_adapter(request).login(request, member.user)
            messages.success(request, f"{member.tenant} is ready. Now give a program a token.")
            return redirect("tokens", member.tenant.slug)
    return form.page("account/set_up.html")


@require_http_methods(["GET", "POST"])
@answers_refusals
def join(request: Request, secret: str) -> HttpResponse:
    invitation, user = invitations.find(secret), request.user
    if not user.is_authenticated:
        form: DomainForm = NewAccountForm(request)
        accept = partial(invitations.accept_as_newcomer, secret)
    elif exposure.is_exposed(user) and not user.memberships.filter(tenant=invitation.tenant):
        if detour := second_step.detour_if_set_up(request):  # or a password could shed it
            return detour
        form, accept = FreshStartForm(request), partial(invitations.accept_afresh, secret, user)
    else:
        form, accept = DomainForm(request), partial(invitations.accept, secret, user)
    if form.is_valid():
        with form.showing_refusals():
            typed = {k: v for k, v in form.cleaned_data.items() if k in {"username", "password"}}
            member = accept(**typed)
            if "password" in typed:
                get_adapter(request).login(request, member.user)
            messages.success(request, f"You are now a {member.role} of {member.tenant}.")
            return redirect(member.tenant)
    return form.page("account/join.html", invitation=invitation)


@require_http_methods(["GET", "POST"])
@answers_refusals
def reset(request: Request, secret: str) -> HttpResponse:
    link, form = resets.find(secret), PasswordForm(request)
    if form.is_valid():
        with form.showing_refusals():
            user = resets.complete(secret, form.cleaned_data["password"])
            get_adapter(request).login(request, user)
            messages.success(request, "Your password is set.")
            return redirect("home")
    return form.page("account/reset.html", account=link.user)
