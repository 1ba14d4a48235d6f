"""Durations as people write them here: 30s, 15m, 24h, 7d."""

import re
from datetime import timedelta

SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
LONGEST = timedelta(days=36_500)


def parse(text: str) -> timedelta:
    if text.strip() == "0":
        return timedelta()
    match = re.fullmatch(r"([0-9]{1,10}) ?([dhms])", text.strip().lower())
    if not match:
        raise ValueError("write a duration as 30s, 15m, 24h or 7d")
    seconds = int(match[1]) * SECONDS[match[2]]
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"a duration can be at most {written(LONGEST)}")
    return timedelta(seconds=seconds)


def written(duration: timedelta) -> str:
    seconds = int(duration.total_seconds())
    unit = next(unit for unit, size in SECONDS.items() if seconds % size == 0) if seconds else "s"
    return f"{seconds // SECONDS[unit]}{unit}"
