"""What may be stored. Each check returns its value, or raises a ValueError naming the limit."""

import json
import re
from typing import Any, TypeVar

from pydantic_core import PydanticSerializationError, to_json

KILOBYTE = 2**10
MEGABYTE = 2**20
NESTING = 64
BATCH = 1000
# Parsing costs time and memory by the value, not by the byte, so they are counted beforehand.
VALUES = 1_000_000
DIGITS = 500  # reading a whole number costs the square of its length
# An engine's own documents repeat a value a few levels down.
ENVELOPE_NESTING = NESTING + 8
REASON_LENGTH = 10_000
# Unquoting is slow, so the forms that hold more than a reason are sent as multipart.
LARGEST_FORM = 256 * KILOBYTE
LARGEST_UPLOAD = 8 * MEGABYTE

TOO_DEEP = f"JSON may nest at most {NESTING} levels deep"
NO_NUL = "must not contain NUL"
NO_SURROGATE = "must not contain a lone surrogate"
NOT_UTF8 = "is not UTF-8 text"

T = TypeVar("T")
_CONTAINER = (dict, list)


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
        raise ValueError(NO_SURROGATE) from None
    if size > limit:
        raise too_large(limit)
    return storable(value)


def json_value(value: T, limit: int, nesting: int = NESTING) -> T:
    if isinstance(value, str):
        text(value, limit)
        return value
    if isinstance(value, bytes):  # a BLOB, in an imported database
        raise ValueError("must be text, not bytes")
    _check_extent(value, limit, nesting)
    try:
        encoded = to_json(value, inf_nan_mode="constants")
    except PydanticSerializationError:
        raise ValueError(NO_SURROGATE) from None
    if len(encoded) > limit:
        raise too_large(limit)
    if encoded != to_json(value, inf_nan_mode="null"):
        raise ValueError("must not contain NaN or Infinity")
    if b"\\u0000" in encoded.replace(b"\\\\", b""):
        raise ValueError(NO_NUL)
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


def parse_json(document: str) -> Any:
    """Bad syntax is a JSONDecodeError; any other ValueError names a limit."""
    if _has_too_many_values(document):
        raise ValueError(f"JSON may hold at most {VALUES:,} values and keys")
    try:
        return json.loads(document, parse_int=_whole_number)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _whole_number(written: str) -> int:
    if len(written.lstrip("-")) > DIGITS:
        raise ValueError(f"a whole number may have at most {DIGITS} digits")
    return int(written)


def _has_too_many_values(document: str) -> bool:
    def too_many(json_text: str) -> bool:
        return sum(map(json_text.count, "[{,:")) > VALUES  # one of these comes before each

    if len(document) <= VALUES or not too_many(document):
        return False
    unescaped = document.replace("\\\\", "").replace('\\"', "")
    # What is in a string does not count. More strings than this are too many in any case.
    return too_many(re.sub(r'"[^"]*"', "", unescaped, count=VALUES))


def _check_extent(value: Any, limit: int, nesting: int) -> None:
    """Refuse what is too deep or too wide before paying to encode it."""
    level, members = [value] if isinstance(value, _CONTAINER) else [], 0
    for _ in range(nesting):
        if not level:
            return
        members += sum(map(len, level))
        if 2 * members > limit:  # each takes a character and a separator at the least
            raise too_large(limit)
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, _CONTAINER)
        ]
    if level:
        raise ValueError(TOO_DEEP)


def too_large(limit: int) -> ValueError:
    unit = f"{limit // MEGABYTE} MB" if limit >= MEGABYTE else f"{limit // KILOBYTE} KB"
    return ValueError(f"must be at most {unit}")
