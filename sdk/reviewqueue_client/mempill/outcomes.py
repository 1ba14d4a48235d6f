"""What became of a row, according to the engine's ledger.

The pending list cannot tell: mempill commits a verdict before it marks the row, so a crash between
the two leaves an answered row listed for ever.
"""

from collections import defaultdict
from collections.abc import Iterable

from reviewqueue_client.mempill.engine import Engine, Row
from reviewqueue_client.protocol import Json

OF_VERDICT = {"Affirm": "affirmed", "Deny": "denied", "Unknown": "abstained"}


class Ledger:
    """All that the engine has recorded since some rows were queued, read once."""

    def __init__(self, engine: Engine, rows: Iterable[Row]) -> None:
        newest_first = sorted(rows, key=lambda row: row.queued, reverse=True)
        earliest = {row.line.agent_id: row.queued_at for row in newest_first}
        self._by_claim: defaultdict[str, list[Json]] = defaultdict(list)
        for agent_id, since in earliest.items():
            for entry in engine.ledger(agent_id, since):
                self._by_claim[entry["claim_ref"]].append(entry)

    def mentions(self, claim_ref: str) -> bool:
        return bool(self._by_claim[claim_ref])

    def awaits_verdict(self, claim_ref: str) -> bool:
        entries = self._by_claim[claim_ref]
        return bool(entries) and entries[-1]["disposition"] == "QueuedForAdjudication"

    def outcome(self, row: Row) -> str | None:
        """None if the row is open. The earliest ending counts: later ones are other rows'."""
        for entry in self._by_claim[row.challenger]:
            if entry["event_kind"] == "AdjudicationExpired":
                return "expired"
            match _event(entry):
                case "oracle_affirm":
                    return "affirmed"
                case "oracle_supersession":
                    by_incumbent = entry["rationale"]["overturning_claim"] == row.incumbent
                    return "denied" if by_incumbent else "displaced"
                case "oracle_abstain":
                    twins = {
                        twin["recorded_at"]
                        for twin in self._by_claim[row.incumbent]
                        if _event(twin) == "oracle_abstain"
                    }
                    return "abstained" if entry["recorded_at"] in twins else "displaced"
        return None


def _event(entry: Json) -> str | None:
    return (entry["rationale"] or {}).get("event")
