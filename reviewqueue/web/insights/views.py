from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from reviewqueue.domain.insights import reporting
from reviewqueue.models import Membership
from reviewqueue.web import guards
from reviewqueue.web.guards import Request
from reviewqueue.web.insights import figures

DEFAULT_RANGE = "30d"


@guards.members
@require_GET
def insights(request: Request, member: Membership) -> HttpResponse:
    chosen = request.GET.get("range") or DEFAULT_RANGE
    if (span := reporting.RANGES.get(chosen)) is None:
        raise BadRequest
    report = reporting.report(member.tenant, span)
    context = {
        "section": "insights",
        "ranges": reporting.RANGES,
        "chosen": chosen,
        "report": report,
        "headlines": figures.headlines(report),
        "figures": figures.figures(member.tenant, report, span.grain),
    }
    return render(request, "insights/page.html", context)
