import gc
import logging
import time
from collections.abc import Callable
from typing import BinaryIO, cast

from django.conf import settings
from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest, HttpResponse

from reviewqueue import logs
from reviewqueue.domain.limits import LARGEST_FORM, LARGEST_UPLOAD, MEGABYTE, too_large
from reviewqueue.web import errors

logger = logging.getLogger(__name__)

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
    def middleware(request: HttpRequest) -> HttpResponse:
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        chunked = "HTTP_TRANSFER_ENCODING" in request.META
        if size > MEGABYTE or chunked:
            gc.collect()  # a request is a cycle, and the collector counts objects, not their bytes
        if not request.path.startswith("/api/"):
            return _refuse_form(request, size, chunked=chunked) or get_response(request)
        if chunked:  # under WSGI, Django takes a body with no Content-Length for an empty one
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            request._stream = cast(BinaryIO, LimitedStream(request.META["wsgi.input"], limit + 1))
        return get_response(request)

    return middleware


def _refuse_form(request: HttpRequest, size: int, *, chunked: bool) -> HttpResponse | None:
    """Django would spool an upload of any size to disk, and take half a form for a whole one.

    Half of an edit must not be approved. Unlike JSON, a plain form is whole only by its length.
    """
    if chunked:
        detail = "A form needs a Content-Length. Have the proxy pass the browser's on."
        return errors.answer(request, 411, "length_required", detail)
    multipart = request.content_type == "multipart/form-data"
    limit = LARGEST_UPLOAD if multipart else LARGEST_FORM
    if size > limit:
        return errors.answer(request, 413, "too_large", f"This form {too_large(limit)}.")
    # The closing boundary tells even where a proxy has measured what was left of the body.
    closing = f"--{(request.content_params or {}).get('boundary')}--" if multipart and size else ""
    if len(request.body) < size or not request.body.rstrip().endswith(closing.encode()):
        detail = "Only a part of the form arrived, so nothing was changed. Try again."
        return errors.answer(request, 400, "bad_request", detail)
    return None


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL cannot even be asked about a string that holds a NUL."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.answer(request, 422, "invalid", "The address must not contain NUL.")
        return get_response(request)

    return middleware
