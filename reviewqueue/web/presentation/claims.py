"""One side of a conflict, in plain words. Engines' shapes vary, so any part may be missing."""

from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Any, Self

from reviewqueue.domain.shapes import dig, dig_id, dig_number

SOURCES = {
    "ExternalFirstHand": "From a first-hand source",
    "UserAsserted": "Told by the user",
    "ModelDerived": "Inferred by the model",
    "RecallReEntry": "Recalled from its own memory",
}


@dataclass(frozen=True)
class Endpoint:
    at: datetime
    precision: str

    @classmethod
    def of(cls, stamp: Any, precision: str = "") -> Self | None:
        try:
            at = datetime.fromisoformat(stamp)
            return cls(at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC), precision)
        except (OverflowError, TypeError, ValueError):
            return None

    def __str__(self) -> str:
        """No more exact than it was given: 2019 is not 1 January 2019."""
        day = f"{self.at.day} {self.at:%b %Y}"
        if self.precision == "year":
            return str(self.at.year)
        if self.precision == "month":
            return f"{self.at:%b %Y}"
        if self.precision == "day" or (not self.precision and self.at.time() == time()):
            return day
        return f"{day}, {self.at:%H:%M} UTC"


@dataclass(frozen=True)
class Period:
    start: Endpoint | None
    end: Endpoint | None

    def __str__(self) -> str:
        if self.start and self.end:
            return f"{self.start} to {self.end}"
        if self.start:
            return f"Since {self.start}"
        return f"Until {self.end}" if self.end else "No dates given"

    def ends_before(self, other: "Period") -> bool:
        return bool(self.end and other.start and self.end.at <= other.start.at)

    def starts_before(self, other: "Period") -> bool:
        return bool(self.start and other.start and self.start.at < other.start.at)


@dataclass(frozen=True)
class Claim:
    value: Any
    ref: str
    provenance: str  # the engine's term
    confidence: float | None
    criticality: str
    period: Period
    recorded: Endpoint | None = None

    @classmethod
    def of(cls, claim: Any) -> Self:
        """From a side of a pending row, or a slot of a belief."""
        valid = dig(claim, "valid_time")
        return cls(
            value=dig(claim, "fact", "value"),
            ref=dig_id(claim, "claim_ref"),
            provenance=dig_id(claim, "provenance", "kind") or dig_id(claim, "provenance", "type"),
            confidence=dig_number(claim, "confidence", "value_confidence"),
            criticality=dig_id(claim, "criticality"),
            period=Period(
                Endpoint.of(dig(valid, "start"), dig_id(valid, "start_granularity")),
                Endpoint.of(dig(valid, "end"), dig_id(valid, "end_granularity")),
            ),
            recorded=Endpoint.of(dig(claim, "transaction_time")),
        )

    @classmethod
    def from_history(cls, entry: dict[str, Any]) -> Self:
        start = Endpoint.of(entry.get("valid_from"), dig_id(entry, "valid_from_granularity"))
        end = Endpoint.of(entry.get("valid_until"), dig_id(entry, "valid_until_granularity"))
        return cls(
            value=entry.get("value"),
            ref=dig_id(entry, "claim_ref"),
            provenance=dig_id(entry, "provenance").rpartition("/")[2],
            confidence=dig_number(entry, "value_confidence"),
            criticality="",
            # For an undated claim the engine makes up an end: when the next one arrived.
            period=Period(start, end if start else None),
        )

    @property
    def source(self) -> str:
        return SOURCES.get(self.provenance, self.provenance)

    @property
    def sureness(self) -> str:
        return "" if self.confidence is None else f"{self.confidence:.0%} sure"
