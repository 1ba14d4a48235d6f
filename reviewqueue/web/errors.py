"""Error answers: a page for people, JSON under /api/."""

import logging
import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost, PermissionDenied, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from reviewqueue import logs

logger = logging.getLogger(__name__)


def answer(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/") or "HX-Request" in request.headers:
        return JsonResponse({"code": code, "detail": detail}, status=status)
    # Without the request, so that it renders even when the database does not answer.
    context = {"status": status, "title": HTTPStatus(status).phrase, "detail": detail}
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if outage := _outage_behind(exception):  # Django takes an unsaved session for a deleted one
        return _unavailable(request, outage)
    if isinstance(exception, RequestDataTooBig):
        return answer(request, 413, "too_large", "A request can be at most 32 MB.")
    if isinstance(exception, DisallowedHost):
        logger.warning("A request named a host other than REVIEWQUEUE_URL's.")
        detail = "This server answers at another address. Its operator sets REVIEWQUEUE_URL."
        return answer(request, 400, "bad_request", detail)
    return answer(request, 400, "bad_request", "The request could not be understood.")


def unauthorized(request: HttpRequest) -> HttpResponse:
    response = answer(request, 401, "unauthorized", "Send a valid token: Authorization: Bearer ...")
    response["WWW-Authenticate"] = "Bearer"
    return response


def forbidden(request: HttpRequest, exception: PermissionDenied) -> HttpResponse:
    return answer(request, 403, "forbidden", str(exception) or "Your role does not allow this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "This page is out of date, so nothing was changed. Reload it and try again."
    return answer(request, 403, "csrf", detail)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer(request, 404, "not_found", "There is nothing here, or it is not yours to see.")


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, in a view or a middleware alike."""
    if outage := _outage_behind(sys.exception()):
        return _unavailable(request, outage)
    logger.exception("A request failed.")
    detail = "Something went wrong on the server, and its log has the details. Try again."
    return answer(request, 500, "server_error", detail)


def _unavailable(request: HttpRequest, outage: BaseException) -> HttpResponse:
    logs.outage(outage)
    response = answer(request, 503, "unavailable", "The database is unavailable. Try again.")
    response["Retry-After"] = "1"
    return response


def _outage_behind(error: BaseException | None) -> BaseException | None:
    while error and not logs.is_outage(error):
        error = error.__context__
    return error
