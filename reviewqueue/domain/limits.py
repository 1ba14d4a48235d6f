"""What may be stored. Each check returns its value, or raises a ValueError naming the limit."""

import json
from typing import Any, TypeVar

from reviewqueue.models.fields import to_json

KILOBYTE = 2**10
MEGABYTE = 2**20
NESTING = 64
BATCH = 1000
# An engine's own documents repeat a value a few levels down.
ENVELOPE_NESTING = NESTING + 8
REASON_LENGTH = 10_000

TOO_DEEP = f"JSON may nest at most {NESTING} levels deep"
NO_NUL = "must not contain NUL"

T = TypeVar("T")


def not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be blank")
    return value


def storable(value: str) -> str:
    """PostgreSQL cannot store a NUL, so neither database is given one."""
    if "\0" in value:
        raise ValueError(NO_NUL)
    return value


def text(value: str, limit: int) -> str:
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        raise ValueError("must not contain a lone surrogate") from None
    if size > limit:
        unit = f"{limit // MEGABYTE} MB" if limit >= MEGABYTE else f"{limit // KILOBYTE} KB"
        raise ValueError(f"must be at most {unit}")
    return storable(value)


def json_value(value: T, limit: int, nesting: int = NESTING) -> T:
    if isinstance(value, str):
        text(value, limit)
        return value
    try:
        encoded = text(to_json(value), limit)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except ValueError as error:
        if "Out of range float" in str(error):
            raise ValueError("must not contain NaN or Infinity") from None
        raise
    if "\\u0000" in encoded.replace("\\\\", ""):
        raise ValueError(NO_NUL)
    _check_nesting(value, nesting)
    return value


def tool_arguments(document: str) -> str:
    try:
        arguments = parse_json(document)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"a tool call's arguments must be valid JSON; see {where}") from None
    if not isinstance(arguments, dict):
        raise ValueError("a tool call's arguments must be a JSON object")
    json_value(arguments, MEGABYTE)
    return document


def parse_json(document: str | bytes) -> Any:
    try:
        return json.loads(document)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _check_nesting(value: Any, nesting: int) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(nesting):
        if not level:
            return
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise ValueError(TOO_DEEP)
