"""Separate processes, released together, on a real database."""

from collections import Counter
from contextlib import ExitStack
from multiprocessing import get_context

import pytest

from tests.team import racers

ROUNDS = 15


@pytest.fixture(scope="module")
def race(site):
    """Counts the outcomes of rounds in which every process makes its move at once."""
    with ExitStack() as stack:
        shells = [stack.enter_context(site.new_shell()) for _ in range(3)]
        manager = stack.enter_context(get_context("spawn").Manager())

        def run(set_up, moves, outcome):
            targets, barrier = site.run(set_up, ROUNDS), manager.Barrier(len(moves))
            running = [
                shell.submit(racers.each_round, barrier, targets, *move)
                for shell, move in zip(shells, moves, strict=False)
            ]
            for each in running:
                each.result()
            return Counter(site.run(outcome, targets))

        yield run


def test_racing_approvals_settle_with_exactly_two_people(race):
    moves = [(racers.approve, name) for name in ("ana", "ben", "cy")]
    assert race(racers.cases, moves, racers.verdicts) == {("approved", 2, 2): ROUNDS}


def test_one_person_in_three_processes_is_still_one_person(race):
    moves = [(racers.approve, "ana")] * 3
    assert race(racers.cases, moves, racers.verdicts) == {("pending", 0, 0): ROUNDS}


def test_a_rejection_racing_a_quorum_leaves_one_outcome(race):
    moves = [(racers.approve, "ana"), (racers.approve, "ben"), (racers.reject, "cy")]
    outcomes = race(racers.cases, moves, racers.verdicts)
    assert outcomes.keys() <= {("approved", 2, 2), ("rejected", 1, 1), ("rejected", 2, 2)}


def test_an_approval_racing_an_edit_never_counts_for_the_new_text(race):
    moves = [(racers.approve, "ana"), (racers.edit, "ben")]
    assert race(racers.cases, moves, racers.verdicts) == {("pending", 1, 1): ROUNDS}


def test_two_managers_leaving_at_once_leave_one(race):
    moves = [(racers.leave, "ana"), (racers.leave, "ben")]
    assert race(racers.teams, moves, racers.sizes) == {1: ROUNDS}


def test_an_invitation_opened_by_three_at_once_admits_one(race):
    moves = [(racers.join, name) for name in ("dee", "eve", "fay")]
    assert race(racers.teams, moves, racers.sizes) == {3: ROUNDS}
