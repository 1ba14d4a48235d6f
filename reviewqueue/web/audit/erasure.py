"""The erasure page. It posts even to preview, so that no agent or subject is in an address."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_http_methods

from reviewqueue.domain.actors import Actor
from reviewqueue.domain.audit import erasing, scrubbing
from reviewqueue.domain.refusals import Invalid
from reviewqueue.models import Membership
from reviewqueue.web import guards
from reviewqueue.web.audit.forms import EraseForm
from reviewqueue.web.guards import Request


@guards.managers
@require_http_methods(["GET", "POST"])
def erase(request: Request, member: Membership) -> HttpResponse:
    linked = {"id": request.GET["id"]} if request.GET.get("id") else None
    form = EraseForm(request.POST if request.method == "POST" else linked, label_suffix="")
    preview = None
    if form.is_valid():
        try:
            if form.cleaned_data["newest"]:
                return _erase(request, member, form)
            preview = erasing.preview(member.tenant, form.criteria)
        except Invalid as invalid:
            form.add_error(None, str(invalid))
    context = {"section": "audit", "form": form, "preview": preview}
    return render(request, "audit/erase.html", context, status=422 if form.errors else 200)


def _erase(request: Request, member: Membership, form: EraseForm) -> HttpResponse:
    by, newest = Actor.person(member.user), form.cleaned_data["newest"]
    count = erasing.erase(member.tenant, form.criteria, by=by, newest=newest)
    messages.success(request, f"Erased the content of {count:,} item{pluralize(count)}.")
    scrubbing.scrub_when_due()
    return redirect("audit", member.tenant.slug)
