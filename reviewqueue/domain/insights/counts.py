"""What a tally holds: for each measure, groups of named counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import StrEnum

Stored = Mapping[str, Mapping[str, Mapping[str, int]]]

STEP = 1.05  # from one bucket of a histogram to the next, so a percentile is within 2.5%


class Measure(StrEnum):
    FLOW = "flow"  # one group, "": arrived, decided, dropped
    WAITS = "waits"  # priority: histogram of the time to a decision
    TARGETS = "targets"  # priority: met, missed
    AGREEMENT = "agreement"  # priority: agreed, split
    SOURCES = "sources"  # "kind:producer": outcomes
    REASONS = "reasons"  # preset reason: outcomes
    REVIEWERS = "reviewers"  # "actor type:name": outcomes
    PACE = "pace"  # "person:name": histogram of the time between decisions


class Outcome(StrEnum):
    ACCEPTED = "accepted"  # approved, or the challenger won
    DECLINED = "declined"  # rejected, or the incumbent was kept
    DEFERRED = "deferred"  # a retry was requested, or the reviewer abstained
    DROPPED = "dropped"  # expired, withdrawn or settled elsewhere


class Counts(defaultdict[str, defaultdict[str, Counter[str]]]):
    def __init__(self, *parts: Stored) -> None:
        """The sum of the parts."""
        super().__init__(lambda: defaultdict(Counter))
        for part in parts:
            for measure, groups in part.items():
                for group, counts in groups.items():
                    self[measure][group].update(counts)


def bucket(seconds: float) -> str:
    """Bucket 0 is under a second, and bucket n starts at STEP ** (n - 1) seconds."""
    return str(int(math.log(seconds, STEP)) + 1 if seconds >= 1 else 0)


def percentile(histogram: Counter[str], percent: int) -> float | None:
    """In seconds, by nearest rank."""
    rank = math.ceil(histogram.total() * percent / 100)
    for number in sorted(map(int, histogram)):
        if (rank := rank - histogram[str(number)]) <= 0:
            return math.pow(STEP, number - 0.5) if number else 0.0
    return None
