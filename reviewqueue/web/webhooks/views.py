"""A tenant's webhooks, and each one's delivery log."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from reviewqueue.domain import paging
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.team import members
from reviewqueue.domain.webhooks import endpoints
from reviewqueue.models import Membership, Message, Webhook
from reviewqueue.web import guards
from reviewqueue.web.guards import Request
from reviewqueue.web.refusing import answers_refusals
from reviewqueue.web.webhooks.forms import (
    EditForm,
    LogFilter,
    ReplayForm,
    RotationForm,
    WebhookForm,
)

PAGE = 50


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def every_webhook(request: Request, manager: Membership) -> HttpResponse:
    form = WebhookForm(request)
    if form.is_valid():
        with form.showing_refusals(), members.managing(manager) as tenant:
            by = Actor.person(manager.user)
            return _show_secret(request, *endpoints.add(tenant, by=by, **form.cleaned_data))
    own = Message.objects.filter(webhook=OuterRef("pk"))
    listed = manager.tenant.webhooks.order_by("pk").annotate(
        has_failed=Exists(own.filter(state=Message.State.FAILED)),
        has_waiting=Exists(own.filter(state=Message.State.WAITING)),
    )
    return form.page("webhooks/list.html", section="settings", webhooks=listed)


@guards.managers
@require_GET
def log(request: Request, manager: Membership, pk: int) -> HttpResponse:
    webhook, form = _webhook(manager, pk), LogFilter(request.GET)
    if not form.is_valid():
        raise BadRequest
    rows = webhook.messages.order_by("-id")
    if state := form.cleaned_data["state"]:
        rows = rows.filter(state=state).order_by("-due_at", "-id")
    try:
        page = paging.page(rows, form.cleaned_data["after"], PAGE)
    except Invalid:
        raise BadRequest from None
    context = _about(webhook, page=page, state=state, states=Message.State.choices)
    return render(request, "webhooks/log.html", context)


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def edit(request: Request, manager: Membership, pk: int) -> HttpResponse:
    webhook = _webhook(manager, pk)
    form = EditForm(
        request, initial={name: getattr(webhook, name) for name in EditForm.base_fields}
    )
    if form.is_valid():
        with form.showing_refusals(), members.managing(manager):
            changed = endpoints.change(webhook, by=Actor.person(manager.user), **form.cleaned_data)
            messages.success(request, f"{webhook} is saved." if changed else "Nothing had changed.")
            return redirect(webhook)
    return form.page("webhooks/edit.html", **_about(webhook))


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def rotate(request: Request, manager: Membership, pk: int) -> HttpResponse:
    webhook, form = _webhook(manager, pk), RotationForm(request)
    if not form.is_valid():
        return form.page("webhooks/rotate.html", **_about(webhook))
    with members.managing(manager):
        overlap = not form.cleaned_data["at_once"]
        secret = endpoints.rotate(webhook, by=Actor.person(manager.user), overlap=overlap)
    return _show_secret(request, webhook, secret)


@guards.managers
@require_http_methods(["GET", "POST"])
@answers_refusals
def remove(request: Request, manager: Membership, pk: int) -> HttpResponse:
    webhook = _webhook(manager, pk)
    if request.method == "GET":
        return render(request, "webhooks/remove.html", _about(webhook))
    with members.managing(manager) as tenant:
        endpoints.remove(webhook, by=Actor.person(manager.user))
    messages.success(request, f"{webhook} is removed.")
    return redirect("webhooks", tenant.slug)


@guards.managers
@require_POST
@answers_refusals
def test(request: Request, manager: Membership, pk: int) -> HttpResponse:
    webhook = _webhook(manager, pk)
    with members.managing(manager):
        endpoints.send_test(webhook)
    return redirect(webhook)


@guards.managers
@require_POST
@answers_refusals
def replay(request: Request, manager: Membership, pk: int) -> HttpResponse:
    webhook, form = _webhook(manager, pk), ReplayForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    with members.managing(manager):
        count = endpoints.replay(webhook, form.cleaned_data["message"])
    messages.success(request, f"{count:,} message{pluralize(count)} will be sent again.")
    return redirect(webhook)


def _webhook(manager: Membership, pk: int) -> Webhook:
    return get_object_or_404(manager.tenant.webhooks, pk=pk)


def _about(webhook: Webhook, **context: Any) -> dict[str, Any]:
    return {"section": "settings", "webhook": webhook, **context}


def _show_secret(request: Request, webhook: Webhook, secret: str) -> HttpResponse:
    """Not after a redirect, for which the secret would have to be kept in the session."""
    return render(request, "webhooks/secret.html", _about(webhook, secret=secret))
