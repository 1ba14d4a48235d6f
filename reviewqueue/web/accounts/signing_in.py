"""Stand-ins for those of django-allauth's views that need more than a template."""

from allauth.account import views as account
from allauth.socialaccount.helpers import render_authentication_error
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.http import require_safe

from reviewqueue.web import guards


def reset_password(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_HOST:
        return render(request, "account/ask_for_a_link.html")
    response: HttpResponse = account.password_reset(request)
    return response


def email(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_HOST:
        raise Http404
    response: HttpResponse = account.email(request)
    return response


@guards.signed_in
@require_safe
def no_password(request: HttpRequest) -> HttpResponse:
    """A password would outlive the provider's decision to shut its owner out."""
    return render(request, "account/no_password.html")


def single_sign_on(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Leave for the provider from a page, because `form-action` also binds a form's redirects."""
    try:
        response: HttpResponse = oidc.login(request, provider_id)
    except OSError as error:  # what `requests` raises
        response = render_authentication_error(request, None, exception=error)
    if isinstance(response, HttpResponseRedirect):
        return render(request, "socialaccount/leaving.html", {"url": response.url})
    return response
