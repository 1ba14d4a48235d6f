"""An item's own page, and what can be done there besides deciding it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from reviewqueue.domain import deciding, deliveries, releasing, routing
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.refusals import Refusal
from reviewqueue.models import Item, Membership
from reviewqueue.web import guards, stage
from reviewqueue.web.forms import AttemptForm, CommentForm, HandOverForm, WithdrawForm
from reviewqueue.web.guards import Request
from reviewqueue.web.presentation import history, notices

get_or_post = require_http_methods(["GET", "POST"])


@guards.members_and_auditors
@require_GET
def item(request: Request, pk: int) -> HttpResponse:
    found = _item(request, pk)
    if member := request.access.member:
        return stage.show(request, member, stage.take(member, found))
    happenings = history.of(found, with_notes=found.tenant.auditors_read_notes)
    return render(request, "items/hidden.html", {"item": found, "history": happenings})


@guards.reviewers
@require_POST
def comment(request: Request, member: Membership, pk: int) -> HttpResponse:
    found, form = _item(request, pk), CommentForm(request.POST)
    if form.is_valid():
        try:
            routing.comment(found, form.cleaned_data["comment"], by=member)
        except Refusal as refusal:
            form.add_error("comment", str(refusal))
    if not (request.htmx or form.errors):
        return redirect(found)
    context = {"item": found, "history": history.of(found, with_notes=True, with_text=True)}
    template = "items/history.html" if request.htmx else "items/comment.html"
    if form.errors:
        return render(request, template, context | {"comment_form": form}, status=422)
    return render(request, template, context)


@guards.reviewers
@get_or_post
def hand_over(request: Request, member: Membership, pk: int) -> HttpResponse:
    found = _item(request, pk)
    form = HandOverForm(member, request.POST if request.method == "POST" else None)
    if form.is_valid():
        to, note = form.cleaned_data["to"], form.cleaned_data["note"]
        try:
            if to == form.MANAGERS:
                routing.escalate(found, by=member, note=note)
            else:
                routing.assign(found, form.people.get(to), by=member, note=note)
        except Refusal as refusal:
            form.add_error("to", notices.why(member, _item(request, pk), refusal))
        else:
            messages.success(request, f"You handed over {notices.name(found)}.")
            return redirect("review", member.tenant.slug)
    context = {"item": found, "form": form}
    return render(request, "items/hand_over.html", context, status=422 if form.errors else 200)


@guards.managers
@get_or_post
def withdraw(request: Request, member: Membership, pk: int) -> HttpResponse:
    found = _item(request, pk)
    form = WithdrawForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with _telling_of_refusal(request):
            by = Actor.person(member.user)
            deciding.withdraw(found, by=by, reason=form.whole_reason, key=form.key)
        return redirect(found)
    context = {"item": found, "form": form}
    return render(request, "items/withdraw.html", context, status=422 if form.errors else 200)


@guards.managers
@get_or_post
def release(request: Request, member: Membership, pk: int) -> HttpResponse:
    found = _item(request, pk)
    if request.method == "GET":
        return render(request, "items/release.html", {"item": found})
    with _telling_of_refusal(request):
        by, key = Actor.person(member.user), AttemptForm(request.POST).key
        released = releasing.release(found, by=by, release_id=f"by-hand-{key[:12]}", key=key)
        return render(request, "items/released.html", {"item": found, "released": released})
    return redirect(found)


@guards.managers
@require_POST
def redeliver(request: Request, member: Membership, pk: int) -> HttpResponse:
    found = _item(request, pk)
    with _telling_of_refusal(request):
        deliveries.retry(found, by=member)
    return redirect(found)


def _item(request: Request, pk: int) -> Item:
    return get_object_or_404(request.access.tenant.items, pk=pk)


@contextmanager
def _telling_of_refusal(request: Request) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.warning(request, f"Nothing was changed: {refusal}")
