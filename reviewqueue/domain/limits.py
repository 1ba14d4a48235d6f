"""What may be stored. Each check returns its value, or raises a ValueError naming the limit."""

import json
import re
import sys
from typing import Any, TypeVar

from reviewqueue.models.fields import to_json

KILOBYTE = 2**10
MEGABYTE = 2**20
NESTING = 64
BATCH = 1000
# Parsed, each takes twenty times the room of its `[],`, so they are counted beforehand.
CONTAINERS = 1_000_000
# An engine's own documents repeat a value a few levels down.
ENVELOPE_NESTING = NESTING + 8
REASON_LENGTH = 10_000

TOO_DEEP = f"JSON may nest at most {NESTING} levels deep"
NO_NUL = "must not contain NUL"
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
        raise ValueError("must not contain a lone surrogate") from None
    if size > limit:
        raise _too_large(limit)
    return storable(value)


def json_value(value: T, limit: int, nesting: int = NESTING) -> T:
    if isinstance(value, str):
        text(value, limit)
        return value
    _check_extent(value, limit, nesting)
    try:
        encoded = to_json(value)
    except ValueError:
        raise ValueError("must not contain NaN or Infinity") from None
    except TypeError:  # a BLOB, in an imported database
        raise ValueError("must be text, not bytes") from None
    if "\\u0000" in text(encoded, limit).replace("\\\\", ""):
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
    if _has_too_many_containers(document):
        raise ValueError(f"JSON may hold at most {CONTAINERS:,} lists and objects")
    try:
        return json.loads(document)
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except ValueError:
        digits = sys.get_int_max_str_digits()
        raise ValueError(f"a number may have at most {digits:,} digits") from None


def _has_too_many_containers(document: str) -> bool:
    def too_many(json_text: str) -> bool:
        return json_text.count("[") + json_text.count("{") > CONTAINERS

    if len(document) <= CONTAINERS or not too_many(document):
        return False
    unescaped = document.replace("\\\\", "").replace('\\"', "")
    return too_many(re.sub(r'"[^"]*"', "", unescaped))  # brackets in strings do not count


def _check_extent(value: Any, limit: int, nesting: int) -> None:
    """Refuse what is too deep or too wide before paying to encode it."""
    level, members = [value] if isinstance(value, _CONTAINER) else [], 0
    for _ in range(nesting):
        if not level:
            return
        members += sum(map(len, level))
        if 2 * members > limit:  # each takes a character and a separator at the least
            raise _too_large(limit)
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, _CONTAINER)
        ]
    if level:
        raise ValueError(TOO_DEEP)


def _too_large(limit: int) -> ValueError:
    unit = f"{limit // MEGABYTE} MB" if limit >= MEGABYTE else f"{limit // KILOBYTE} KB"
    return ValueError(f"must be at most {unit}")
