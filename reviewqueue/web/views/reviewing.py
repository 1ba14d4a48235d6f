"""The reviewer's loop: decide and get the next item, skip, undo."""

from dataclasses import replace
from typing import TypeVar

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.forms import Form
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import reswap

from reviewqueue.domain import leases, voting
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Invalid, Refusal, Stale
from reviewqueue.models import Item, Membership, Tenant, Vote
from reviewqueue.web import guards, stage
from reviewqueue.web.forms import DecisionForm, DismissForm, OnScreenForm, ReasonForm, UndoForm
from reviewqueue.web.guards import Request
from reviewqueue.web.presentation import notices
from reviewqueue.web.presentation.notices import Notice
from reviewqueue.web.stage import Draft

F = TypeVar("F", bound=Form)


@guards.reviewers
@require_http_methods(["GET", "POST"])
def review(request: Request, member: Membership) -> HttpResponse:
    if request.method == "POST":
        return _decide(request, member, DecisionForm(request.POST))
    showing = stage.take_next(member)
    if showing is None and leases.start_new_round(member):
        showing = stage.take_next(member)
    return stage.show(request, member, showing)


def _decide(request: Request, member: Membership, form: DecisionForm) -> HttpResponse:
    if not form.is_valid():
        return _try_again(request, member, form)
    item_id = form.cleaned_data["item"]
    try:
        with locked(member.tenant_id):  # one commit for the vote and the next item's lease
            if form.cleaned_data["action"] == "skip":
                leases.skip(member, item_id)
                said = Notice(f"You skipped #{item_id}. It comes back at the end of your round.")
            else:
                said = notices.voted(voting.cast(member, item_id, form.choice))
            showing = stage.take_next(member)
    except Invalid as refusal:
        form.add_error(None, notices.why(member, _on_screen(member, form), refusal))
        return _try_again(request, member, form)
    except Refusal as refusal:
        item = _on_screen(member, form)
        said = notices.refused(member, item, refusal)
        showing = (
            stage.take(member, item) if isinstance(refusal, Stale) else stage.take_next(member)
        )
        # Its panel stays closed, or it would cover what has changed.
        draft = replace(_draft(form), panel="") if isinstance(refusal, Stale) else None
        return stage.show(request, member, showing, [said], draft=draft, status=409)
    return stage.show(request, member, showing, [said])


def _try_again(request: Request, member: Membership, form: DecisionForm) -> HttpResponse:
    showing, draft = stage.take(member, _on_screen(member, form)), _draft(form)
    in_view = draft.panel and request.htmx  # only a script can reopen the panel that shows them
    errors = [] if in_view else draft.errors
    said = [Notice(f"Nothing was changed. {error}", "warning") for error in errors]
    if showing.item.version != form.cleaned_data.get("version"):
        said.append(Notice(notices.overtaken(member, showing.item), "warning"))
    return stage.show(request, member, showing, said, draft=draft, status=422)


def _draft(form: DecisionForm) -> Draft:
    typed = form.data
    return Draft(
        panel=typed.get("panel", ""),
        edit=typed.get("edit", ""),
        preset=typed.get("preset", ""),
        reason=typed.get("reason", ""),
        retry_budget=typed.get("retry_budget", ""),
        errors=[str(error) for errors in form.errors.values() for error in errors],
    )


def _posted(request: Request, kind: type[F]) -> F:
    """For a form of hidden fields alone, whose mistakes no reviewer could mend."""
    form = kind(request.POST)
    if not form.is_valid():
        raise BadRequest
    return form


def _on_screen(member: Membership, form: OnScreenForm) -> Item:
    if "item" not in form.cleaned_data:
        raise BadRequest
    return get_object_or_404(member.tenant.items, pk=form.cleaned_data["item"])


@guards.reviewers
@require_http_methods(["GET", "POST"])
def undo(request: Request, member: Membership) -> HttpResponse:
    if request.method == "GET":  # without a script, this stays in the address bar
        return redirect("review", member.tenant.slug)
    form = _posted(request, UndoForm)
    items, votes = voting.undo_once(member, form.cleaned_data["vote"], form.cleaned_data["attempt"])
    if not items:
        text = "There is nothing to undo: a decision is final once its undo window has passed."
        said = Notice(text, "warning")
    elif len(items) == 1:
        said = Notice(f"Undone. {notices.name(items[0]).capitalize()} is pending again.")
    else:
        said = Notice(f"Undone. {len(items)} items are pending again.")
    if len(items) == 1:  # no redirect, which would lose the draft
        draft = _draft_of(votes[0], member.tenant) if votes else None
        return stage.show(request, member, stage.take(member, items[0]), [said], draft=draft)
    if not request.htmx:
        messages.info(request, said.text)
        return redirect(member.tenant)
    response = render(request, "review/notices.html", {"notices": [said]})
    response["HX-Retarget"], response["HX-Reswap"] = "#notices", "innerHTML"
    return response


def _draft_of(vote: Vote, tenant: Tenant) -> Draft:
    preset, reason = ReasonForm.split(vote.reason, tenant.reason_presets)
    budget = vote.metadata.get("retry_budget", "")
    return Draft(edit=vote.edit, preset=preset, reason=reason, retry_budget=budget)


@guards.reviewers
@require_POST
def renew(request: Request, member: Membership) -> HttpResponse:
    """The page is still open. Tell it if its item has moved on, but never swap the item."""
    form = _posted(request, OnScreenForm)
    with locked(member.tenant_id):
        item = _on_screen(member, form)
        leased = leases.renew(member, item)
    if item.leased_to_another(member.user):
        news = f"{item.leased_to} is now reviewing this."
    elif not leased or item.version != form.cleaned_data["version"]:
        news = notices.overtaken(member, item)
    else:
        news = ""
    context = {"item": item, "news": news, "cancelled": notices.cancellations(member)}
    return render(request, "review/news.html", context)


@guards.reviewers
@require_POST
def leave(request: Request, member: Membership) -> HttpResponse:
    form = _posted(request, OnScreenForm)
    leases.leave(member, form.cleaned_data["item"])
    return HttpResponse(status=204)


@guards.reviewers
@require_GET
def end_of_round(request: Request, member: Membership) -> HttpResponse:
    """Watch for new work without leasing it to someone who may have walked away."""
    end = leases.end_of_round(member)
    if end != request.GET.get("was"):
        return render(request, "review/end.html", {"end": end})
    context = {"cancelled": notices.cancellations(member)}
    return reswap(render(request, "review/cancelled_update.html", context), "none")


@guards.members  # losing the right to decide cancels votes too
@require_POST
def dismiss(request: Request, member: Membership) -> HttpResponse:
    form = _posted(request, DismissForm)
    voting.dismiss(member, form.cleaned_data["cancelled"])
    if request.htmx:
        context = {"cancelled": notices.cancellations(member)}
        return render(request, "review/cancelled.html", context)
    return HttpResponseRedirect(guards.came_from(request) or member.tenant.get_absolute_url())
