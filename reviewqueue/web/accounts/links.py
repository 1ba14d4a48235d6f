"""The pages that one-time links open. A GET spends nothing: chat apps fetch links to preview."""

from allauth.account.adapter import get_adapter
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from reviewqueue.domain.team import invitations, resets, tenants
from reviewqueue.web.accounts.forms import NewAccountForm, PasswordForm, SetUpForm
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
    invitation = invitations.find(secret)
    form = DomainForm(request) if request.user.is_authenticated else NewAccountForm(request)
    if form.is_valid():
        with form.showing_refusals():
            if request.user.is_authenticated:
                member = invitations.accept(secret, request.user)
            else:
                username, password = form.cleaned_data["username"], form.cleaned_data["password"]
                member = invitations.accept_as_newcomer(secret, username, password)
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
