"""Many recorded votes run in waves or as races, on a clock that counts tokens decoded one after another."""

from typing import NamedTuple

import numpy as np

from frugal_core.branching.stopping import Stopping
from frugal_core.branching.tally import STATEMENT, Counting, Tally
from frugal_core.common.arrays import Floats, Ints


class Ended(NamedTuple):
    """How some replayed votes ended, and what they cost. Arrays have an entry a vote."""

    answer: Ints
    branches: Ints  # Those that were started.
    tokens: Floats  # With what cancelled branches had written.
    wait: Floats


class _Votes:
    """Counts the answers as they end, and also the `early` ones, which hold until a statement is among them."""

    def __init__(self, answers: Ints, early: Ints | None) -> None:
        self._answers, self._early, self._stated = answers, early, np.zeros(len(answers), bool)
        self._counting = Counting(len(answers), answers.max(initial=0))
        self._counting_early = Counting(len(answers), 0 if early is None else early.max(initial=0))

    def add(self, rows: Ints, numbers: Ints) -> None:
        self._counting.add(rows, self._answers[rows, numbers], numbers)
        if self._early is not None:
            self._stated[rows] |= self._early[rows, numbers] == STATEMENT
            self._counting_early.add(rows, self._early[rows, numbers].clip(0), numbers)

    def tally(self, rows: Ints) -> Tally:
        state = self._counting.tally(rows)
        return state if self._early is None else state.where(self._stated[rows], self._counting_early.tally(rows))


def run_votes(stopping: Stopping, answers: Ints, tokens: Floats, most: Ints, early: Ints | None = None) -> Ended:
    """Run many recorded votes to their ends under one stopping rule.

    `answers`, `tokens` and `early` are (votes, branches), in the order in which branches are started.
    """
    votes, numbers = len(answers), np.arange(answers.shape[1])
    counting, rows = _Votes(answers, early), np.arange(votes)
    started, clock = np.zeros(votes, int), np.zeros(votes)
    due = np.full(answers.shape, np.inf)  # When each running branch will end.
    while True:
        state = counting.tally(rows)
        wanted, running = stopping.to_run(state, stopping.needed(state, most[rows])), started[rows] - state.drawn
        if stopping.schedule == "waves":
            wanted = np.where(running, running, wanted)
        rows, more = rows[wanted > 0], (wanted - running)[wanted > 0]
        if not len(rows):
            break

        starting, before = rows[more > 0], started[rows[more > 0]]
        started[starting] = np.minimum(before + more[more > 0], most[starting])
        new = (numbers >= before[:, None]) & (numbers < started[starting, None])
        due[starting] = np.where(new, clock[starting, None] + tokens[starting], due[starting])

        first = due[rows].argmin(1)
        clock[rows], due[rows, first] = due[rows, first], np.inf
        counting.add(rows, first)

    unwritten = np.where(np.isfinite(due), due - clock[:, None], 0)
    paid = np.where(numbers < started[:, None], tokens - unwritten, 0).sum(1)
    return Ended(counting.tally(np.arange(votes)).leader, started, paid, clock)
