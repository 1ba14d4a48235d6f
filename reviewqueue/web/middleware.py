from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from reviewqueue.web import errors

Handler = Callable[[HttpRequest], HttpResponse]


def never_store(get_response: Handler) -> Handler:
    """No browser or proxy may keep a copy of anything but the static files."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return middleware


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL cannot even be asked about a string that holds a NUL."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.answer(request, 422, "invalid", "The address must not contain NUL.")
        return get_response(request)

    return middleware
