"""A tenant's audit page: verifying its history, and taking it away."""

from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from reviewqueue.domain import durations
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.audit import (
    checkpoints,
    evaluation,
    exporting,
    formats,
    scrubbing,
    verifying,
)
from reviewqueue.domain.audit.formats import File
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.team import access
from reviewqueue.models import Membership
from reviewqueue.web import guards
from reviewqueue.web.audit.forms import ExportForm, VerifyForm
from reviewqueue.web.guards import Request, View
from reviewqueue.web.periods import PeriodForm

RECENT = 20


def managers_and_auditors(view: View) -> View:
    @guards.members_and_auditors
    @wraps(view)
    def guarded(request: Request, **kwargs: Any) -> HttpResponseBase:
        if not (request.access.manages or _audits(request)):
            raise PermissionDenied("Only this tenant's managers and auditors can open this.")
        return view(request, **kwargs)

    return guarded


@managers_and_auditors
@require_http_methods(["GET", "POST"])
def audit(request: Request) -> HttpResponse:
    if request.method == "GET":
        return _page(request)
    tenant, form = request.access.tenant, VerifyForm(request.POST, request.FILES, label_suffix="")
    if form.is_valid():
        try:
            by = Actor.person(request.user)
            asked = verifying.request(tenant, form.cleaned_data["checkpoint"], by=by)
        except Invalid as invalid:
            form.add_error("checkpoint", f"{invalid.problem.capitalize()}.")
        else:
            return redirect("audit_verification", tenant.slug, asked.pk)
    return _page(request, verify_form=form)


@managers_and_auditors
@require_GET
def verification(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(request.access.tenant.verifications, pk=pk)
    if not request.htmx:
        return _page(request, verification=found)
    if not found.finished_at:
        return HttpResponse(status=204)
    return render(request, "audit/page.html#outcome", {"verification": found})


@managers_and_auditors
@require_GET
def checkpoint(request: Request) -> StreamingHttpResponse:
    tenant = request.access.tenant
    now = checkpoints.now(tenant)
    return _download(
        formats.as_jsonl(f"{tenant.slug}-checkpoint-{now.sequence}", [[now.as_json()]])
    )


@managers_and_auditors
@require_GET
def export(request: Request) -> HttpResponseBase:
    form = ExportForm(request.GET)
    if not form.is_valid():
        return _page(request, export_form=form)
    tenant, by = request.access.tenant, Actor.person(request.user)
    return _download(
        exporting.of_the_chain(tenant, form.period, form.cleaned_data["format"], by=by)
    )


@guards.managers
@require_POST
def evaluation_set(request: Request, member: Membership) -> HttpResponseBase:
    form = PeriodForm(request.POST, auto_id="evaluation-%s")
    if not form.is_valid():
        return _page(request, evaluation_form=form)
    return _download(evaluation.export(member, form.period))


def _page(request: Request, **given: Any) -> HttpResponse:
    """`given` is a form that was refused, or one verification to show in place of the latest."""
    tenant = request.access.tenant
    context = {
        "section": "audit",
        "head": checkpoints.now(tenant),
        "verification": tenant.verifications.order_by("-pk").first(),
        "entries": tenant.ledger.order_by("-sequence")[:RECENT],
        "retention": tenant.retention and durations.written(tenant.retention),
        "scrub_owed": scrubbing.owed_to(tenant),
        "audits": _audits(request),
        "verify_form": VerifyForm(label_suffix=""),
        "export_form": ExportForm(),
        "evaluation_form": PeriodForm(auto_id="evaluation-%s"),
    }
    refused = any(name.endswith("_form") for name in given)
    return render(request, "audit/page.html", context | given, status=422 if refused else 200)


def _audits(request: Request) -> bool:
    return access.audited_by(request.user).filter(pk=request.access.tenant.pk).exists()


def _download(file: File) -> StreamingHttpResponse:
    return StreamingHttpResponse(file.download(), headers=file.headers)
