"""Tokens."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from reviewqueue.domain.actors import Actor
from reviewqueue.domain.team import members, tokens
from reviewqueue.models import Membership
from reviewqueue.web import guards
from reviewqueue.web.guards import Request
from reviewqueue.web.refusing import answers_refusals
from reviewqueue.web.team.forms import TokenForm


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def every_token(request: Request, manager: Membership) -> HttpResponse:
    form = TokenForm(request)
    if form.is_valid():
        with form.showing_refusals(), members.managing(manager) as tenant:
            secret = tokens.issue(
                [tenant],
                by=Actor.person(manager.user),
                name=form.cleaned_data["name"],
                scopes=form.cleaned_data["scopes"],
                lifetime=form.cleaned_data["expires"],
            )
            # Not after a redirect, for which the secret would have to be stored.
            context = {"token": tokens.find(secret), "secret": secret, "section": "settings"}
            return render(
                request, "team/new_token.html", context | {"warning": tokens.OWN_WORK_WARNING}
            )
    listed = tokens.reaching(manager.tenant).order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    return form.page("team/tokens.html", section="settings", tokens=listed)


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def revoke(request: Request, manager: Membership, pk: int) -> HttpResponse:
    token = get_object_or_404(tokens.reaching(manager.tenant), pk=pk)
    if request.method == "GET":
        return render(request, "team/revoke_token.html", {"token": token, "section": "settings"})
    with members.managing(manager) as tenant:
        tokens.revoke_in(tenant, token, by=Actor.person(manager.user))
    messages.success(request, f"Token {token.pk}, {token}, no longer opens {tenant}.")
    return redirect("tokens", tenant.slug)
