"""Reading what `query_memory` and `query_history` return. A claim is one of a belief's slots."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from reviewqueue_client.protocol import Json

_ALWAYS = datetime.min.replace(tzinfo=UTC)
_FOR_EVER = datetime.max.replace(tzinfo=UTC)
_TRUSTED = 0.7  # the least confidence at which mempill goes by a claim's dates


class Period(NamedTuple):
    start: datetime
    end: datetime

    def overlaps(self, other: "Period") -> bool:
        return self.start < other.end and other.start < self.end


def period(claim: Json) -> Period:
    start, end = claim["valid_time"]["start"], claim["valid_time"]["end"]
    return Period(_instant(start) if start else _ALWAYS, _instant(end) if end else _FOR_EVER)


def rivals(chosen: str, claims: Mapping[str, Json]) -> list[Json]:
    """The claims that mempill holds against one: all but those surely of another time."""
    own = _sure_period(claims[chosen])
    return [
        claim
        for ref, claim in claims.items()
        if ref != chosen and _sure_period(claim).overlaps(own)
    ]


def settled_on(belief: Json) -> Json | None:
    """The claim that the agent believes. A contested line has none, even if it has a primary."""
    return belief["primary"] if belief["status"] in {"Resolved", "TimingUncertain"} else None


def live(belief: Json, *, apart_from: Collection[str] = ()) -> dict[str, Json]:
    claims = filter(None, [belief["primary"], *belief["alternatives"]])
    return {claim["claim_ref"]: claim for claim in claims if claim["claim_ref"] not in apart_from}


def standing(belief: Json, incumbent: str, challengers: Collection[str]) -> Json | None:
    """The claim to beat, when a row's own incumbent has lost since the row was queued."""
    claims = live(belief, apart_from=challengers)
    if incumbent in claims:
        return None
    return max(claims.values(), key=_recency, default=None)


def same_value(history: Iterable[Json], claim_refs: Collection[str]) -> set[str]:
    """These claims, and all that say the same: mempill does not merge equal values."""
    values = {entry["claim_ref"]: _exactly(entry["value"]) for entry in history}
    wanted = {values[ref] for ref in claim_refs if ref in values}
    return {*claim_refs, *(ref for ref, value in values.items() if value in wanted)}


def handover(loser: Json, winner: Json) -> datetime:
    """When a loser ends: as with `Affirm`, where the winner starts, or now if it is undated.

    mempill refuses or ignores an instant outside the loser's own period.
    """
    start, own = period(winner).start, period(loser)
    at = datetime.now(UTC) if start == _ALWAYS else start
    return max(own.start, min(at, own.end - timedelta(microseconds=1)))


def _sure_period(claim: Json) -> Period:
    dates = claim["valid_time"]
    # The confidence comes back from 32 bits, in which 0.7 is a little less.
    sure = dates["start"] and round(dates["valid_time_confidence"], 6) >= _TRUSTED
    return period(claim) if sure else Period(_ALWAYS, _FOR_EVER)


def _instant(text: str) -> datetime:
    """mempill takes the year 0 and leap seconds, which `datetime` does not have."""
    return (
        _ALWAYS if text.startswith("0000") else datetime.fromisoformat(text.replace(":60", ":59"))
    )


def _recency(claim: Json) -> tuple[datetime, datetime]:
    return period(claim).end, datetime.fromisoformat(claim["transaction_time"])


def _exactly(value: Any) -> str:
    """To Python, 70 equals 70.0 and 1 equals True. To mempill they conflict."""
    return json.dumps(value, sort_keys=True)
