"""The API's routes, and how its bodies and errors are written."""

import json
from datetime import datetime
from functools import cached_property, wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.renderers import BaseRenderer

from reviewqueue.api import adjudications, applied, bridges, cases, reading, tenants, throttling
from reviewqueue.api.callers import BearerToken
from reviewqueue.domain import refusals, shapes

STATUSES = {
    refusals.Forbidden: 403,
    refusals.NotFound: 404,
    refusals.Erased: 410,
    refusals.Invalid: 422,
    refusals.Paused: 423,
}


class ExactRenderer(BaseRenderer):
    """Django's own encoder would cut times to milliseconds."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return json.dumps(data, default=datetime.isoformat)


class Api(NinjaAPI):
    def get_openapi_schema(self, **_: Any) -> OpenAPISchema:
        return self._document

    @cached_property
    def _document(self) -> OpenAPISchema:
        """Anyone may ask for it, and Ninja would spend a quarter of a second on each answer."""
        return super().get_openapi_schema()

    @property
    def urls(self) -> tuple[list[Any], str, str]:
        """Ninja's own decorators are reached only once it has found the method's operation."""
        patterns, app_name, namespace = super().urls
        for pattern in patterns:
            pattern.callback = _for_any_method(pattern.callback)  # type: ignore[arg-type]
        return patterns, app_name, namespace


def _for_any_method(view: throttling.View) -> throttling.View:
    @wraps(view)
    def answering(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        response = view(request, **kwargs)
        if allowed := response.get("Allow"):
            response = error(request, 405, "wrong_method", f"This address takes {allowed}.")
            response["Allow"] = allowed
        return response

    return answering


api = Api(
    title="reviewqueue",
    version="1",
    description="Hand work to people, and get their decisions back.",
    urls_namespace="api",
    auth=BearerToken(),
    parser=reading.BoundedParser(),
    renderer=ExactRenderer(),
)
api.add_decorator(throttling.throttled, mode="view")
for module in (cases, adjudications, bridges, applied, tenants):
    for path in module.router.path_operations.values():
        for operation in path.operations:
            reading.refuse_unknown_parameters(operation)
    api.add_router("", module.router)


def error(
    request: HttpRequest, status: int, code: str, detail: str, /, **more: str
) -> HttpResponse:
    return api.create_response(request, {"code": code, "detail": detail, **more}, status=status)


@api.exception_handler(refusals.Refusal)
def refused(request: HttpRequest, refusal: refusals.Refusal) -> HttpResponse:
    more = {"status": refusal.status.value} if isinstance(refusal, refusals.WrongState) else {}
    return error(request, STATUSES.get(type(refusal), 409), refusal.code, str(refusal), **more)


@api.exception_handler(ValidationError)
def malformed(request: HttpRequest, problem: ValidationError) -> HttpResponse:
    first = problem.errors[0]
    place, *path = first["loc"]
    if place == "body":
        path = path[1:]  # the view's own name for the body
    return refused(request, shapes.invalid([first | {"loc": path or [place]}]))


@api.exception_handler(HttpError)
def unparsable(request: HttpRequest, problem: HttpError) -> HttpResponse:
    """Ninja wraps whatever the parser raises, even a MemoryError."""
    if isinstance(problem.__cause__, refusals.Refusal):
        return refused(request, problem.__cause__)
    raise problem.__cause__ or problem


@api.exception_handler(RequestDataTooBig)
def too_large(request: HttpRequest, _: RequestDataTooBig) -> HttpResponse:
    return error(request, 413, "too_large", "body: must be at most 32 MB")


@api.exception_handler(AuthenticationError)
def unauthorized(request: HttpRequest, _: AuthenticationError) -> HttpResponse:
    response = error(request, 401, "unauthorized", "Send a valid token: Authorization: Bearer ...")
    response["WWW-Authenticate"] = "Bearer"
    return response
