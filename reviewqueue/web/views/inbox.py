from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from reviewqueue.domain import paging, searching
from reviewqueue.domain.paging import Page
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Item, ItemQuerySet, Membership, Tenant
from reviewqueue.web import counts, guards
from reviewqueue.web.filters import VIEWS, InboxFilters
from reviewqueue.web.guards import Request
from reviewqueue.web.presentation import notices, rows

PAGE = 50


@dataclass(frozen=True)
class Tab:
    name: str
    label: str
    count: str


@guards.members_and_auditors
@require_GET
def inbox(request: Request) -> HttpResponse:
    tenant, member = request.access.tenant, request.access.member
    filters, page = InboxFilters(request.access, request.GET), Page[Item]([], None)
    if filters.is_valid():
        try:
            page = _page(tenant, filters, request.GET.get("after", ""))
        except Invalid:
            filters.add_error(None, "This link to a later page is damaged.")
    context = {
        "filters": filters,
        "rows": rows.present(tenant, page.rows, with_text=member is not None),
        "next_cursor": page.next_cursor,
        "signature": ",".join(f"{item.pk}{item.status[0]}" for item in page.rows),
        "tabs": [
            Tab(name, label, counts.in_view(tenant, name)) for name, (label, _) in VIEWS.items()
        ],
        "choices": [each for each in TRANSITIONS.values() if each.key],
        "never_used": not page.rows and not tenant.items.exists(),
        "cancelled": notices.cancellations(member) if member else None,
    }
    template = "inbox/update.html" if request.htmx else "inbox/page.html"
    return render(request, template, context, status=400 if filters.errors else 200)


@guards.members
@require_GET
def bridges(request: Request, member: Membership) -> HttpResponse:
    found = request.access.tenant.bridges.order_by("-heard_at")[:200]
    return render(request, "inbox/bridges.html", {"bridges": found})


def _page(tenant: Tenant, filters: InboxFilters, cursor: str) -> Page[Item]:
    if query := filters.cleaned_data.get("q"):
        found = paging.page(searching.matching(filters.items(), tenant.pk, query), cursor, PAGE)
        items = tenant.items.filter(pk__in=[entry.pk for entry in found.rows]).order_by("-id")
        return Page(list(_listed(items)), found.next_cursor)
    return paging.page(_listed(filters.items()), cursor, PAGE, filters.ranges())


def _listed(items: ItemQuerySet) -> ItemQuerySet:
    return items.select_related("assignee").only(*rows.FIELDS)
