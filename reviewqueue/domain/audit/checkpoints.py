"""A chain's newest hash, to keep where the operator cannot reach it.

Whoever has the database can rebuild a chain, but not one that still passes through a checkpoint.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import IO, Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from reviewqueue.domain import ledger
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.shapes import Id
from reviewqueue.models import Tenant

LARGEST_FILE = 2**20


@dataclass(frozen=True)
class Checkpoint:
    __pydantic_config__ = ConfigDict(strict=True)

    tenant: Id
    sequence: Annotated[int, Field(ge=0, lt=2**63)]
    hash: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


_from_json = TypeAdapter(Checkpoint).validate_json


def now(tenant: Tenant) -> Checkpoint:
    return Checkpoint(tenant.public_id, *ledger.head(tenant))


def at(tenant: Tenant, sequence: int) -> Checkpoint:
    return Checkpoint(tenant.public_id, sequence, ledger.hash_at(tenant, sequence) or "")


def needed_for(tenant: Tenant, kept: Sequence[Checkpoint]) -> list[Checkpoint]:
    """The tenant's own. Another's file must not pass as if it had been checked."""
    own = [each for each in kept if each.tenant == tenant.public_id]
    if kept and not own:
        raise Invalid("checkpoint", "the file holds no checkpoint of this tenant")
    return own


def read(file: IO[bytes]) -> list[Checkpoint]:
    """A file of checkpoints, one to a line."""
    if len(content := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise Invalid("checkpoint", "a file of checkpoints can be at most 1 MB")
    try:
        lines = [line.decode("utf-8-sig") for line in content.splitlines()]
    except UnicodeDecodeError:
        raise Invalid("checkpoint", "the file is not UTF-8 text: save it as UTF-8") from None
    found = [_parse_line(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not found:
        raise Invalid("checkpoint", "the file is empty")
    return found


def _parse_line(number: int, line: str) -> Checkpoint:
    try:
        return _from_json(line)
    except ValidationError:
        wanted = "a JSON object with a tenant, a sequence and a hash, all on one line"
        raise Invalid("checkpoint", f"line {number} is not {wanted}") from None
