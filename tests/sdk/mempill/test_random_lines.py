"""Guarantee 7, on lines that nobody thought of."""

import random
from typing import NamedTuple

from tests.sdk.mempill.cast import CAN_SUPERSEDE
from tests.support.effort import effort


class Pick(NamedTuple):
    value: str
    handle: str
    period: dict


def decide_at_random(reviewer, rng):
    """Decide every line, and return what was picked, by subject."""
    picks = {}
    for subject, rows in reviewer.lines().items():
        action, row = rng.choice([("incumbent", rows[0]), *(("challenger", row) for row in rows)])
        reviewer.decide(row, action)
        claim = (action == "incumbent" and row["standing"]) or row["request_payload"][action]
        picks[subject] = Pick(row[f"{action}_value"], row["handle_id"], claim["valid_time"])
    return picks


def not_applied(reviewer, picks):
    deliveries = {row["handle_id"]: row["delivery"] for row in reviewer.rows()}
    return {subject for subject, pick in picks.items() if deliveries[pick.handle] != "applied"}


def test_the_belief_is_the_pick_on_random_lines(agent, reviewer, sync):
    rng = random.Random(3)
    subjects = [f"line {number}" for number in range(effort(quick=60, full=500))]
    late = set(rng.sample(subjects, len(subjects) * 2 // 5))
    # 0.3 cannot end a claim, so these may stay contested there.
    awkward = set(late)

    def learn(subject, value):
        start = rng.choice([None, rng.randint(2000, 2020)])
        return agent.learn(subject, value, start=start)["disposition"] == "QueuedForAdjudication"

    for subject in subjects:
        learn(subject, "A")
        learn(subject, "B")
        for _ in range(rng.randint(0, 2 if subject in late else 3)):
            if not learn(subject, rng.choice("ABCD")):
                awkward.add(subject)
    sync()
    picks = decide_at_random(reviewer, rng)
    for subject in sorted(late):
        learn(subject, "E")
    sync()
    second = decide_at_random(reviewer, rng)
    sync()

    assert (picks.keys(), second.keys(), agent.pending()) == (set(subjects), late, [])
    picks |= second
    wrong = {subject for subject, pick in picks.items() if agent.belief(subject) != pick.value}
    assert wrong <= (set() if CAN_SUPERSEDE else awkward)
    assert not_applied(reviewer, picks) == wrong


def test_with_end_dates_a_pick_is_believed_if_and_only_if_it_shows_as_applied(
    agent, reviewer, sync
):
    rng = random.Random(4)
    subjects = [f"line {number}" for number in range(effort(quick=50, full=300))]

    def learn(subject, value):
        # Periods that are over, that hold today, and that are yet to begin.
        start = rng.choice([None, *range(2000, 2020, 3), 2200])
        end = rng.choice([None, 2300, (start or 2000) + rng.randint(1, 8)])
        agent.learn(subject, value, start=start, end=end)

    def is_believed(subject, pick):
        start, end = pick.period["start"], pick.period["end"]
        within = start or (end and f"{int(end[:4]) - 1}-06-01T00:00:00Z")
        today = (start or "2000") < "2100" < (end or "2300")
        return pick.value in {agent.belief(subject), today or agent.belief(subject, year=within)}

    for subject in subjects:
        for value in "ABCD"[: rng.randint(2, 4)]:
            learn(subject, value)
    sync()
    picks = decide_at_random(reviewer, rng)
    for subject in rng.sample(sorted(picks), len(picks) // 3):
        learn(subject, "E")
        del picks[subject]  # its pick may be contested by now, and rightly
    sync()
    picks |= decide_at_random(reviewer, rng)
    sync()

    wrong = {subject for subject, pick in picks.items() if not is_believed(subject, pick)}
    assert not_applied(reviewer, picks) == wrong
    assert agent.pending() == []
    assert len(picks) - len(wrong) > len(subjects) / 3
