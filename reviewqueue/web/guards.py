"""Who may open a tenant's page. Every view under /t/ has one of these."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

from reviewqueue.domain.team import access
from reviewqueue.domain.team.access import Access
from reviewqueue.models import Membership, User
from reviewqueue.web import errors
from reviewqueue.web.accounts import second_step
from reviewqueue.web.presentation import notices

View = Callable[..., HttpResponseBase]


class Request(HttpRequest):
    """A request that has passed a guard. Templates read `request.access`."""

    user: User
    access: Access
    htmx: HtmxDetails


def signed_in(view: View) -> View:
    @wraps(view)
    def guarded(request: Request, **kwargs: Any) -> HttpResponseBase:
        if request.user.is_authenticated:
            return view(request, **kwargs)
        if request.htmx:  # a redirect would throw away what they have typed
            return errors.answer(request, 401, "signed_out", "You have been signed out.")
        if request.method == "POST":
            messages.warning(request, "You had been signed out, so that was not saved.")
            return redirect_to_login(came_from(request) or request.get_full_path())
        return redirect_to_login(request.get_full_path())

    return guarded


def came_from(request: HttpRequest) -> str:
    """The page that a form was posted from, if it is one of ours."""
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else ""


def superusers(view: View) -> View:
    @signed_in
    @wraps(view)
    def guarded(request: Request, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_superuser:
            raise PermissionDenied("Only a superuser can do this.")
        return view(request, **kwargs)

    return guarded


def members_and_auditors(view: View) -> View:
    """Calls `view(request, ...)`. Without `request.access.member`, it must show no text."""

    @signed_in
    @wraps(view)
    def guarded(request: Request, tenant: str, **kwargs: Any) -> HttpResponseBase:
        found = access.to_tenant(request.user, tenant)
        if found is None:
            if lost := notices.lost_with_role(request.user, tenant):
                return errors.answer(request, 404, "not_found", lost)
            raise Http404
        if found.tenant.totp_required and (detour := second_step.detour(request)):
            return detour
        request.access = found
        return view(request, **kwargs)

    return guarded


def _members_who(allowed: Callable[[Membership], bool], otherwise: str) -> Callable[[View], View]:
    def decorator(view: View) -> View:
        @members_and_auditors
        @wraps(view)
        def guarded(request: Request, **kwargs: Any) -> HttpResponseBase:
            member = request.access.member
            if member is None or not allowed(member):
                lost = notices.lost_with_role(request.user, request.access.tenant.slug)
                raise PermissionDenied(f"{otherwise} {lost}".strip())
            return view(request, member, **kwargs)

        return guarded

    return decorator


# These call `view(request, member, ...)`.
members = _members_who(lambda member: True, "Only this tenant's members can open this.")
reviewers = _members_who(lambda member: member.decides, "Only reviewers and managers can do this.")
managers = _members_who(lambda member: member.manages, "Only this tenant's managers can do this.")
