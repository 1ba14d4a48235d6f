"""Two-step sign-in, for the tenants that require it."""

from collections.abc import Callable
from functools import wraps
from urllib.parse import urlencode

from allauth.mfa.signals import authenticator_added, authenticator_used
from allauth.mfa.utils import is_mfa_enabled
from django.contrib import messages
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from reviewqueue.models import User
from reviewqueue.web import errors

PASSED_BY = "second_step_passed_by"
REQUIRED = "This page requires two-step sign-in."


@receiver([authenticator_added, authenticator_used])
def _note_passed(request: HttpRequest, user: User, **_: object) -> None:
    request.session[PASSED_BY] = user.pk


def passed(request: HttpRequest) -> bool:
    """Having an authenticator is not enough: a session older than it has shown only a password."""
    return request.session.get(PASSED_BY) == request.user.pk and is_mfa_enabled(request.user)


def detour(request: HttpRequest) -> HttpResponse | None:
    """The way to the second step, for a session that has not passed it."""
    if passed(request):
        return None
    if "HX-Request" in request.headers:
        return errors.answer(request, 403, "second_step", f"{REQUIRED} Reload the page.")
    messages.warning(request, REQUIRED)
    if not is_mfa_enabled(request.user):
        return redirect("mfa_activate_totp")
    return redirect(
        f"{reverse('mfa_reauthenticate')}?{urlencode({'next': request.get_full_path()})}"
    )


def detour_if_set_up(request: HttpRequest) -> HttpResponse | None:
    has_one = request.user.is_authenticated and is_mfa_enabled(request.user)
    return detour(request) if has_one else None


def guarding(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For the pages that reveal or remove the second step, which a password must not open."""

    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        return detour_if_set_up(request) or view(request)

    return guarded
