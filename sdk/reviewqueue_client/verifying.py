"""Checking an audit export offline. It shares no code with the server that it checks."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewqueue_client.errors import ReviewQueueError

FORMAT = 1
GENESIS = "0" * 64
HASHED_FIELDS = (
    *("at", "sequence", "is_event", "action", "actor", "actor_type", "via"),
    *("item_id", "kind", "public_id", "version", "content_digest"),
    *("reason", "note_digest", "release_id", "detail", "key"),
)
ENTRY_FIELDS = {*HASHED_FIELDS, "hash"}

_canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


class NotVerified(ReviewQueueError):
    """An export was altered or cut short, or is not an export."""


@dataclass(frozen=True)
class Checkpoint:
    tenant: str
    sequence: int
    hash: str


def verify(export: Path, kept: Iterable[Checkpoint] = ()) -> tuple[Checkpoint, Checkpoint]:
    """Returns the export's opening and closing, if an unbroken chain joins them through `kept`."""
    lines = _objects(export)
    where, header = next(lines, (str(export), {}))
    if "opening" not in header:
        raise NotVerified(f"{where} is not the opening line of a tenant's JSON Lines export.")
    if header.get("format") != FORMAT:
        raise NotVerified(f"{where} names a format that this client does not know. Upgrade it.")
    opening = reached = _checkpoint(where, header["opening"])
    if opening.sequence == 0 and opening.hash != GENESIS:
        raise NotVerified(f"{where} does not open as a chain does.")
    waiting = _own(kept, opening.tenant)
    for where, line in lines:
        if waiting.pop(reached.sequence, {reached.hash}) != {reached.hash}:
            raise NotVerified(f"Entry {reached.sequence} differs from the checkpoint.")
        if line.keys() == {"closing"}:
            break
        reached = _follow(where, reached, line)
    else:
        raise NotVerified(f"{export} has no closing line: it was cut short.")
    if _checkpoint(where, line["closing"]) != reached:
        raise NotVerified(f"{where} does not close the entries above it: some were cut off.")
    for where, _ in lines:
        raise NotVerified(f"{where} comes after the closing line.")
    if waiting:
        span = f"{opening.sequence} to {reached.sequence}"
        raise NotVerified(f"The checkpoint is at entry {max(waiting)}; the export runs {span}.")
    return opening, reached


def checkpoints_in(file: Path) -> list[Checkpoint]:
    if found := [_checkpoint(where, line) for where, line in _objects(file)]:
        return found
    raise NotVerified(f"{file} holds no checkpoint.")


def _follow(where: str, before: Checkpoint, entry: dict[str, Any]) -> Checkpoint:
    sequence = before.sequence + 1
    if entry.keys() != ENTRY_FIELDS:
        raise NotVerified(f"{where} does not have the fields of an entry.")
    if entry["sequence"] != sequence:
        raise NotVerified(f"{where} should be entry {sequence}, which is missing or was moved.")
    hashed = _canonical([before.hash, before.tenant, *map(entry.get, HASHED_FIELDS)])
    if hashlib.sha256(hashed.encode(errors="surrogatepass")).hexdigest() != entry["hash"]:
        raise NotVerified(f"{where}, entry {sequence}, does not match its hash.")
    return Checkpoint(before.tenant, sequence, entry["hash"])


def _own(kept: Iterable[Checkpoint], tenant: str) -> dict[int, set[str]]:
    """The hashes that the tenant's chain must have, by sequence."""
    kept = list(kept)
    own: dict[int, set[str]] = {}
    for each in kept:
        if each.tenant == tenant:
            own.setdefault(each.sequence, set()).add(each.hash)
    if kept and not own:
        raise NotVerified("The checkpoint is another tenant's.")
    return own


def _checkpoint(where: str, value: Any) -> Checkpoint:
    match value:
        case {"tenant": str(tenant), "sequence": int(sequence), "hash": str(hash)}:
            return Checkpoint(tenant, sequence, hash)
    raise NotVerified(f"{where} does not hold a tenant, a sequence and a hash.")


def _objects(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    where = f"Line {number} of {file.name}"
                    try:
                        value = decode(line)
                    except (RecursionError, ValueError):
                        value = None
                    if not isinstance(value, dict):
                        raise NotVerified(f"{where} is not one JSON object, as JSON Lines needs.")
                    yield where, value
    except UnicodeDecodeError:
        raise NotVerified(f"{file} is not UTF-8 text: save it as UTF-8.") from None
    except OSError as error:
        raise NotVerified(f"{file} cannot be read: {error.strerror}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Given a name twice, a person reads the first value and a parser keeps the last."""
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError
    return found
