"""What became of a row, according to the engine's ledger.

The pending list cannot tell: mempill commits a verdict before it marks the row, so a crash between
the two leaves an answered row listed for ever.
"""

from collections import defaultdict
from collections.abc import Collection

from reviewqueue_client.bridging import Json
from reviewqueue_client.mempill.engine import Engine, Row

OF_VERDICT = {"Affirm": "affirmed", "Deny": "denied", "Unknown": "abstained"}


def read(engine: Engine, rows: Collection[Row]) -> dict[str, str]:
    """Give the outcome of each row that has one, by handle. The others are still open."""
    by_claim: defaultdict[str, list[Json]] = defaultdict(list)
    for entry in engine.ledger(rows):
        by_claim[entry["claim_ref"]].append(entry)
    found = {
        row.handle_id: _outcome(row, by_claim[row.challenger], by_claim[row.incumbent])
        for row in rows
    }
    return {handle: outcome for handle, outcome in found.items() if outcome}


def _outcome(row: Row, on_challenger: list[Json], on_incumbent: list[Json]) -> str | None:
    """The earliest entry that closes the challenger counts: later ones belong to other rows."""
    for entry in on_challenger:
        if entry["event_kind"] == "AdjudicationExpired":
            return "expired"
        match _event(entry):
            case "oracle_affirm":
                return "affirmed"
            case "oracle_supersession":
                by_incumbent = entry["rationale"]["overturning_claim"] == row.incumbent
                return "denied" if by_incumbent else "displaced"
            case "oracle_abstain":
                with_incumbent = any(
                    _event(twin) == "oracle_abstain" and twin["recorded_at"] == entry["recorded_at"]
                    for twin in on_incumbent
                )
                return "abstained" if with_incumbent else "displaced"
    return None


def _event(entry: Json) -> str | None:
    return (entry["rationale"] or {}).get("event")
