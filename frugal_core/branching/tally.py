"""The state of many votes: all that a stopping rule may see."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from frugal_core.common.arrays import Flags, Ints

ABSTAIN = 0
STATEMENT = -1  # Among early answers, a label or a call, after which stray numbers abstain.


@dataclass(frozen=True)
class Tally:
    """The state of many votes, as a stopping rule sees it. The arrays have one shape, with a row a vote."""

    drawn: Ints
    leader: Ints  # The leading answer; of equals, that of the branch which was started first.
    first: Ints  # Its votes.
    second: Ints  # The runner-up's.
    streak: Ints  # How many branches in a row have now given one answer.

    @property
    def lead(self) -> Ints:
        return self.first - self.second

    def __getitem__(self, index: Any) -> "Tally":
        return Tally(**{name: values[index] for name, values in vars(self).items()})

    def where(self, chosen: Flags, otherwise: "Tally") -> "Tally":
        return Tally(**{name: np.where(chosen, own, vars(otherwise)[name]) for name, own in vars(self).items()})

    def at_best(self, more: int) -> "Tally":
        """The tally after `more` branches that all side with the leader."""
        if not more:
            return self
        grown = {name: getattr(self, name) + more for name in ("drawn", "first", "streak")}
        return replace(self, **grown)


class Counting:
    """Votes that take in a branch at a time. Answers are small whole numbers, up to `answers`."""

    def __init__(self, votes: int, answers: int) -> None:
        shape = (votes, answers + 1)
        self._counts = np.zeros(shape, int)
        # Under one vote, and larger for an answer from an earlier branch, so that it only breaks ties.
        self._precedence = np.zeros(shape)
        self._drawn, self._leader, self._rival, self._last, self._streak = np.zeros((5, votes), int)

    def add(self, rows: Ints, answers: Ints, numbers: Ints | int) -> None:
        """Count one more branch in each of the votes at `rows`."""
        voted = answers != ABSTAIN
        self._drawn[rows] += 1
        self._streak[rows] = np.where(answers == self._last[rows], self._streak[rows] + 1, 1)
        self._streak[rows[~voted]] = 0
        self._last[rows] = answers

        precedence = np.broadcast_to(1 / (numbers + 2), rows.shape)[voted]
        rows, answers = rows[voted], answers[voted]
        self._counts[rows, answers] += 1
        self._precedence[rows, answers] = np.maximum(self._precedence[rows, answers], precedence)

        leader, rival = self._leader[rows], self._rival[rows]
        own, leading, following = (self._counts[rows, a] + self._precedence[rows, a] for a in (answers, leader, rival))
        self._leader[rows] = np.where(own > leading, answers, leader)
        self._rival[rows] = np.select(
            [own > leading, (own > following) & (answers != leader)], [leader, answers], rival
        )

    def tally(self, rows: Ints) -> Tally:
        leader, rival = (rows, self._leader[rows]), (rows, self._rival[rows])
        return Tally(
            drawn=self._drawn[rows],
            leader=self._leader[rows],
            first=self._counts[leader],
            second=self._counts[rival],
            streak=self._streak[rows],
        )


def tally(answers: Ints) -> Tally:
    """The tally of an array of (votes, branches). Its column i is the state after i branches, from none to all."""
    rows, counting = np.arange(len(answers)), Counting(len(answers), answers.max(initial=0))
    states = [counting.tally(rows)]
    for number in range(answers.shape[1]):
        counting.add(rows, answers[:, number], number)
        states.append(counting.tally(rows))
    return Tally(**{name: np.stack([vars(state)[name] for state in states]).T for name in vars(states[0])})
