"""Error answers: a page for people, JSON under /api/."""

from http import HTTPStatus

from django.core.exceptions import DisallowedHost, PermissionDenied, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string


def answer(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/") or "HX-Request" in request.headers:
        return JsonResponse({"code": code, "detail": detail}, status=status)
    # Without the request, so that it renders even when the database does not answer.
    context = {"status": status, "title": HTTPStatus(status).phrase, "detail": detail}
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return answer(request, 413, "too_large", "A request can be at most 32 MB.")
    if isinstance(exception, DisallowedHost):
        detail = "This server answers at another address. Its operator sets REVIEWQUEUE_URL."
        return answer(request, 400, "bad_request", detail)
    return answer(request, 400, "bad_request", "The request could not be understood.")


def forbidden(request: HttpRequest, exception: PermissionDenied) -> HttpResponse:
    return answer(request, 403, "forbidden", str(exception) or "Your role does not allow this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "This page is out of date, so nothing was changed. Reload it and try again."
    return answer(request, 403, "csrf", detail)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer(request, 404, "not_found", "There is nothing here, or it is not yours to see.")


def server_error(request: HttpRequest) -> HttpResponse:
    detail = "Something went wrong on the server, and its log has the details. Try again."
    return answer(request, 500, "server_error", detail)
