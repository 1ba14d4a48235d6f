"""Building blocks for checking what programs send, against `limits`."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from reviewqueue.domain import limits
from reviewqueue.domain.refusals import Invalid
from reviewqueue.models.fields import ID_LENGTH

MOST_FIELDS = 100  # more than any shape has


def at_most(size: int, nesting: int = limits.NESTING) -> BeforeValidator:
    """Storable JSON of at most this many bytes. It comes first, and so bounds the other checks."""
    return BeforeValidator(partial(limits.json_value, limit=size, nesting=nesting))


# pydantic would otherwise spend a kilobyte on each bad entry, and only the first is reported.
FirstFaultOnly = Field(fail_fast=True)
Storable = AfterValidator(limits.storable)
NotBlank = AfterValidator(limits.not_blank)

OptionalId = Annotated[str, Field(max_length=ID_LENGTH), Storable]
Id = Annotated[OptionalId, NotBlank]
Reason = Annotated[str, Field(max_length=limits.REASON_LENGTH), Storable]
Metadata = Annotated[dict[str, str], at_most(64 * limits.KILOBYTE)]
FromTheEngine = at_most(4 * limits.MEGABYTE, limits.ENVELOPE_NESTING)
Time = Annotated[
    AwareDatetime,
    Field(strict=False, gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC)),
]


class Shape(BaseModel):
    """Refuses unknown fields, coerces nothing, and never repeats a value in an error."""

    model_config = ConfigDict(extra="forbid", strict=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _one_unknown_field_is_enough(cls, data: Any) -> Any:
        if not isinstance(data, dict) or len(data) <= MOST_FIELDS:
            return data
        unknown = next(name for name in data if name not in cls.model_fields)
        return {name: data[name] for name in (*cls.model_fields, unknown) if name in data}

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise invalid(error.errors()) from None

    def __repr_args__(self) -> Sequence[tuple[str, Any]]:
        return []


def invalid(errors: Sequence[Mapping[str, Any]]) -> Invalid:
    """pydantic's first complaint, as a refusal that names the field."""
    error = errors[0]
    field = ".".join(str(part)[:ID_LENGTH] for part in error["loc"])
    problem = error["msg"].removeprefix("Value error, ")
    if error["type"] == "model_type":
        problem = "must be a JSON object"
    return Invalid(field, problem)


def dig(document: Any, *path: str) -> Any:
    """The value at a path in another system's JSON, or None where the shape is different."""
    for name in path:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def dig_id(document: Any, *path: str) -> str:
    value = dig(document, *path)
    return value[:ID_LENGTH] if isinstance(value, str) else ""


def dig_number(document: Any, *path: str) -> float | None:
    value = dig(document, *path)
    if type(value) not in {int, float} or abs(value) > 1e300:
        return None
    return float(value) or 0.0  # SQLite would not give -0.0 back
