import gc
import logging
import time
from collections.abc import Callable
from typing import BinaryIO, cast

from django.conf import settings
from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest, HttpResponse

from reviewqueue import logs
from reviewqueue.domain.limits import MEGABYTE
from reviewqueue.web import errors

logger = logging.getLogger(__name__)

LARGEST_FORM = 8 * MEGABYTE  # a browser sends an edit of 1 MB as 6 MB at the most

Handler = Callable[[HttpRequest], HttpResponse]


def log_request(get_response: Handler) -> Handler:
    """Give the request an id, which its answer and all its log records carry."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        with logs.about(request) as request_id:
            response = get_response(request)
            if logger.isEnabledFor(logging.INFO):
                took = round((time.perf_counter() - started) * 1000, 1)
                fields = {"status": response.status_code, "ms": took}
                logger.info("Answered.", extra={"fields": fields})
        response["X-Request-ID"] = request_id
        return response

    return middleware


def never_store(get_response: Handler) -> Handler:
    """No browser or proxy may keep a copy of anything but the static files."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return middleware


def bound_bodies(get_response: Handler) -> Handler:
    """Django would spool an upload of any size to disk, even to check a stranger's CSRF token."""

    def middleware(request: HttpRequest) -> HttpResponse:
        is_form = not request.path.startswith("/api/")
        if chunked := "HTTP_TRANSFER_ENCODING" in request.META:
            _accept_chunks(request, is_form=is_form)
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        if size > MEGABYTE or chunked:
            gc.collect()  # a request is a cycle, and the collector counts objects, not their bytes
        if is_form and size > LARGEST_FORM:
            return errors.answer(request, 413, "too_large", "A form can be at most 8 MB.")
        return get_response(request)

    return middleware


def _accept_chunks(request: HttpRequest, *, is_form: bool) -> None:
    """Under WSGI, Django takes a body with no Content-Length for an empty one."""
    limit = LARGEST_FORM if is_form else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    request._stream = cast(BinaryIO, LimitedStream(request.META["wsgi.input"], limit + 1))
    if is_form:  # the API reads nothing before it knows the token
        request.META["CONTENT_LENGTH"] = str(len(request.body))


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL cannot even be asked about a string that holds a NUL."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.answer(request, 422, "invalid", "The address must not contain NUL.")
        return get_response(request)

    return middleware
