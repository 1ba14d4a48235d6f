"""Salted digests, which tie the ledger to text that it does not hold.

The salt is erased with the text, so that a short value cannot then be guessed from its digest.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from reviewqueue.models import Adjudication, Case, Item, Line

_canonical = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), sort_keys=True, check_circular=False
).encode

# What a producer says of a case that is kept on its item, where auditors may read it.
OF_AN_ITEM = (
    "request_id",
    "retry_of",
    "source_kind",
    "reason",
    "evidence_refs",
    "hook",
    "policy_decision",
    "threshold",
    "score",
)
_said_of_an_item = attrgetter(*OF_AN_ITEM)


def sha256(*values: Any) -> str:
    """The SHA-256 of the values as one compact JSON array, in UTF-8 and with sorted keys."""
    return hashlib.sha256(_canonical(values).encode()).hexdigest()


def new_salt() -> str:
    return secrets.token_hex(16)


def of_case(item: Item, case: Case) -> str:
    return sha256(item.salt, as_submitted(item, case), case.edited_text)


def as_submitted(item: Item, case: Case) -> str:
    """All that the producer said of a case. Unsalted: compare it, never store it."""
    return sha256(
        case.candidate_text,
        case.context,
        case.metadata,
        case.safety_event,
        *_said_of_an_item(item),
    )


def of_row(item: Item, row: Adjudication) -> str:
    return sha256(item.salt, row.handle_id, row.incumbent_value, row.challenger_value, row.payload)


def of_line(item: Item, line: Line, row_digests: Iterable[str]) -> str:
    return sha256(
        item.salt, line.agent_id, line.subject, line.predicate, line.standing, sorted(row_digests)
    )


def of_note(item: Item, text: str, metadata: dict[str, str]) -> str:
    return sha256(item.salt, text, metadata)
