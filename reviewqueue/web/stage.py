"""The stage: one item filling the screen, or the end of a round. The review views all end here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from reviewqueue.domain import choosing, deciding, leases, quorums, transitions
from reviewqueue.domain.audit import reads
from reviewqueue.domain.locking import current, locked
from reviewqueue.models import Action, Item, Membership
from reviewqueue.web import counts
from reviewqueue.web.guards import Request
from reviewqueue.web.presentation import cases, conflicts, history, notices
from reviewqueue.web.presentation.notices import Notice


@dataclass(frozen=True)
class Draft:
    """What the reviewer had typed, given back after a refusal or an undo."""

    panel: str = ""  # the one to reopen: an action, or "edit"
    edit: str = ""
    preset: str = ""
    reason: str = ""
    retry_budget: str = ""
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Showing:
    item: Item
    leased: bool


def take_next(member: Membership) -> Showing | None:
    with locked(member.tenant_id, may_refuse=False):
        item = leases.next_item(member)
        if item is None:
            return None
        reads.record_view(member, item)
        return Showing(item, leased=True)


def take(member: Membership, item: Item) -> Showing:
    with current(item) as item:
        if leased := leases.take(member, item):
            leases.free(member.user, item.tenant, keep=item)
        reads.record_view(member, item)
        return Showing(item, leased)


def show(
    request: Request,
    member: Membership,
    showing: Showing | None,
    said: Sequence[Notice] = (),
    *,
    draft: Draft | None = None,
    status: int = 200,
) -> HttpResponse:
    context: dict[str, Any] = {
        "notices": said,
        "cancelled": notices.cancellations(member),
        "in_round": request.resolver_match and request.resolver_match.url_name == "review",
    }
    if showing is None:
        context["end"] = leases.end_of_round(member)
    else:
        context |= _item_context(member, showing) | {"draft": draft}
    template = "review/page.html#stage" if request.htmx else "review/page.html"
    return render(request, template, context, status=status)


def content(item: Item) -> dict[str, Any]:
    """An item's private text, for templates. The caller has checked that a member is asking."""
    if item.erased_at:
        return {}
    return {"held": cases.present(item)} if item.is_case else {"conflict": conflicts.present(item)}


def _item_context(member: Membership, showing: Showing) -> dict[str, Any]:
    item = showing.item
    happenings = history.of(item, with_notes=True, with_text=True)
    context = content(item) | {"item": item, "history": happenings}
    if item.is_pending:
        needed = item.tenant.approvals_needed(item.priority)
        own_vote = quorums.counted(item).filter(user=member.user).first() if needed > 1 else None
        context |= {"needed": needed, "own_vote": own_vote}
        if showing.leased:
            context |= {"leased": True, "waiting": counts.in_queue(item.tenant)}
            if not quorums.awaits_others(item, member.user):
                context |= {"choices": choosing.offered(item), "editable": choosing.editable(item)}
        elif item.held or item.overdue:
            context["blocked"] = notices.overtaken(member, item)
        elif item.leased_to_another(member.user):
            context["blocked"] = f"{item.leased_to} is reviewing this."
        context["can_hand_over"] = "blocked" not in context and (
            member.manages or not item.escalated
        )
    if member.manages:
        context["withdrawable"] = deciding.withdrawable(item)
        context["releasable"] = transitions.allows(item, Action.RELEASE) and not item.mirrored
    return context
