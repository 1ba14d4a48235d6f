"""Deciding several items at once, after seeing each in full."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from reviewqueue.domain import bulk
from reviewqueue.domain.audit import reads
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Action, Item, Membership, Vote
from reviewqueue.web import guards, stage
from reviewqueue.web.forms import BulkForm, SelectionForm
from reviewqueue.web.guards import Request
from reviewqueue.web.presentation import notices


@guards.reviewers
@require_http_methods(["GET", "POST"])
def decide(request: Request, member: Membership) -> HttpResponse:
    selection = SelectionForm(request.POST if request.method == "POST" else request.GET)
    if not selection.is_valid():
        for errors in selection.errors.values():
            messages.warning(request, str(errors[0]))
        return redirect(member.tenant)
    action, item_ids = selection.cleaned_data["action"], selection.cleaned_data["item"]
    if request.method == "GET":
        return _confirm(request, member, action, item_ids)
    form = BulkForm(request.POST)
    needs_reason = member.tenant.reason_required and TRANSITIONS[action].asks_reason
    if form.is_valid() and needs_reason and not form.whole_reason:
        form.add_error("reason", "This tenant requires a reason.")
    if form.errors:
        return _confirm(request, member, action, item_ids, form)
    versions = dict(zip(item_ids, form.cleaned_data["version"], strict=True))
    results = bulk.cast(member, versions, action, form.whole_reason)
    decided = [each for each in results.values() if not isinstance(each, Refusal)]
    votes = [each for each in decided if isinstance(each, Vote)]
    context = {
        "transition": TRANSITIONS[action],
        "decided": decided,
        "votes": votes,
        "in_quorum": [vote for vote in votes if vote.needed > 1],
        "refused": [
            (item, notices.why(member, item, result))
            for item, result in results.items()
            if isinstance(result, Refusal)
        ],
    }
    return render(request, "bulk/report.html", context)


def _confirm(
    request: Request,
    member: Membership,
    action: Action,
    item_ids: list[int],
    form: BulkForm | None = None,
) -> HttpResponse:
    eligible: list[Item] = []
    refused: list[tuple[Item, str]] = []
    for item in member.tenant.items.filter(pk__in=item_ids).in_queue_order():
        try:
            bulk.check(member, item, Choice(action, item.version, reason="to be given"))
            eligible.append(item)
        except Refusal as refusal:
            refused.append((item, notices.why(member, item, refusal)))
    reads.record_view(member, *eligible)
    context: dict[str, Any] = {
        "transition": TRANSITIONS[action],
        "shown": [{"item": item, **stage.content(item)} for item in eligible],
        "refused": refused,
        "form": form,
    }
    return render(request, "bulk/confirm.html", context, status=422 if form else 200)
