"""The calls that a bridge makes on mempill, 0.3 or 0.4.

Two are absent on purpose. `sweep_expired_adjudications` destroys conflicts that are being queued,
and `reconcile` can supersede a claim that nobody reviewed.
"""

import importlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill.oracle import HumanOracle
from reviewqueue_client.protocol import Json

_FIRST_HAND = {"type": "External", "kind": "ExternalFirstHand"}
_NO_LIMIT = 2**31 - 1


def library() -> Any:
    try:
        return importlib.import_module("mempill")
    except ImportError:
        raise BridgeError("mempill is not installed: install the agent's version of it") from None


def names_files() -> bool:
    """From 0.4, mempill opens a folder and an agent id instead of a path."""
    return hasattr(library(), "open_oracle_for_agent")


class Line(NamedTuple):
    agent_id: str
    subject: str
    predicate: str

    def __repr__(self) -> str:
        return "Line(...)"


@dataclass(frozen=True)
class Row:
    """A pending row without its values: enough to find out later what became of it."""

    handle_id: str
    line: Line
    incumbent: str
    challenger: str
    queued_at: str

    @classmethod
    def of(cls, listed: Json) -> Self:
        payload = listed["request_payload"]
        return cls(
            listed["handle_id"],
            Line(listed["agent_id"], listed["subject"], listed["predicate"]),
            payload["incumbent"]["claim_ref"],
            payload["challenger"]["claim_ref"],
            listed["queued_at"],
        )

    @property
    def queued(self) -> datetime:
        return datetime.fromisoformat(self.queued_at)


class Engine:
    """An engine object of the bridge's own: sharing the agent's would break the agent's reads.

    The file must exist, or mempill creates it. It is closed when this object is dropped.
    """

    def __init__(self, path: Path) -> None:
        if names_files():
            agent_id = path.stem.removeprefix("agent_")
            self._engine = library().open_oracle_for_agent(
                str(path.parent), agent_id, HumanOracle()
            )
        else:
            self._engine = library().open_oracle(str(path), HumanOracle())
        self.can_supersede = hasattr(self._engine, "assert_validity")

    def pending(self) -> list[Json]:
        """List rows, oldest first. One that was answered just before a crash stays for ever."""
        rows: list[Json] = self._engine.list_pending_adjudications()
        return rows

    def belief(self, line: Line, *, valid_at: str | None = None) -> Json:
        belief: Json = self._engine.query_memory({**line._asdict(), "valid_at": valid_at})["belief"]
        return belief

    def history(self, line: Line) -> list[Json]:
        entries: list[Json] = self._engine.query_history(line._asdict())["entries"]
        return entries

    def ledger(self, agent_id: str, since: str) -> list[Json]:
        """Read an agent's entries, oldest first."""
        # mempill applies its limit before its claim filter, so asking by claim saves nothing.
        query = {"agent_id": agent_id, "from_tx_time": since, "limit": _NO_LIMIT}
        newest_first: list[Json] = self._engine.query_audit(query)["entries"]
        return newest_first[::-1]

    def submit(self, verdict: Json) -> None:
        self._engine.submit_adjudication(verdict)

    def end(self, line: Line, claim_ref: str, at: datetime) -> None:
        """End a live claim, as `Affirm` ends a row's incumbent. Needs `can_supersede`."""
        self._engine.assert_validity(
            {
                "agent_id": line.agent_id,
                "target": claim_ref,
                "assertion": {"type": "Bound", "value": {"at": at.isoformat()}},
                "provenance": _FIRST_HAND,
                "confidence": {"value_confidence": 1.0, "valid_time_confidence": 1.0},
            }
        )
