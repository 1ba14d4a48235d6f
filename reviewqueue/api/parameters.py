"""Parameters and answers that several endpoints share."""

from typing import Annotated, Any

from django.http import HttpResponse
from django.urls import register_converter
from django.urls.converters import PathConverter
from ninja.params.functions import Header, Query

from reviewqueue.api.schemas import Error
from reviewqueue.domain.limits import BATCH
from reviewqueue.models.fields import ID_LENGTH

# Each may be a megabyte, so a page that includes text is shorter than the limit asked for.
PAGE_WITH_TEXT = 50

TenantId = Annotated[str | None, Query(description="One of the token's tenants.")]
OtherId = Annotated[
    str, Query(alias="id", description="Replaces the id in the path, for one a path cannot hold.")
]
Wait = Annotated[float, Query(ge=0, le=25, description="Seconds to wait for news.")]
Private = Annotated[bool, Query(description="Needs the read scope, and is recorded.")]
Limit = Annotated[int, Query(ge=1, le=BATCH)]
IdempotencyKey = Annotated[
    str,
    Header(
        alias="Idempotency-Key",
        max_length=ID_LENGTH,
        description="A repeat with the same key gets the same answer.",
    ),
]


class AnyText(PathConverter):
    regex = r"[\s\S]+"  # Django's `path` stops at a line break


register_converter(AnyText, "text")


def answers(schema: Any, *statuses: int) -> dict[Any, Any]:
    errors = frozenset({400, 401, 403, 404, 405, 409, 410, 413, 422, 423, 429, 503})
    return {**dict.fromkeys(statuses or (200,), schema), errors: Error}


def mark_replay(response: HttpResponse, replayed: bool) -> None:
    if replayed:
        response["Idempotent-Replayed"] = "true"
