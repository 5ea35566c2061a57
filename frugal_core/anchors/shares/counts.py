"""How often each answer was given at each chunk."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from frugal_core.answers import equivalent
from frugal_core.answers.grouping import spellings
from frugal_core.common.arrays import Floats, Ints

COMMON = 10  # Answers that get a curve of their own.


@dataclass(frozen=True, eq=False)
class AnswerCounts:
    """How many scored rollouts gave each answer at each chunk."""

    names: tuple[str, ...]  # The commonest first.
    counts: Ints  # By chunk and answer.
    are_classes: bool  # Then no two names mean the same.

    @classmethod
    def of(cls, given: Sequence[Mapping[str, int]], are_classes: bool) -> "AnswerCounts":
        """Gather each chunk's counts. Equivalent answers count as one, under their commonest spelling."""
        totals = Counter[str]()
        for here in given:
            totals.update(here)
        spelt = merged(_ranked(totals), are_classes)
        grouped = Counter[str]()
        for answer, total in totals.items():
            grouped[spelt[answer]] += total
        columns = {name: column for column, name in enumerate(_ranked(grouped))}
        counts = np.zeros((len(given), len(columns)), np.int64)
        for position, here in enumerate(given):
            for answer, number in here.items():
                counts[position, columns[spelt[answer]]] += number
        return cls(tuple(columns), counts, are_classes)

    @property
    def shares(self) -> Floats:
        """Each answer's share of a chunk's rollouts; all zero where nothing was drawn."""
        return np.asarray(self.counts / np.maximum(self.counts.sum(1, keepdims=True), 1))


def _ranked(totals: Mapping[str, int]) -> tuple[str, ...]:
    """The answers, the commonest first. Ties go by name, so that the order in which they arrived has no say."""
    return tuple(sorted(totals, key=lambda answer: (-totals[answer], answer)))


def same(first: str, second: str, are_classes: bool) -> bool:
    return first == second or (not are_classes and equivalent(first, second))


@lru_cache(maxsize=256)
def merged(answers: tuple[str, ...], are_classes: bool) -> dict[str, str]:
    """For each answer, the first that is equivalent to it."""
    return {answer: answer for answer in answers} if are_classes else spellings(answers)


def total_variation(first: Floats, second: Floats) -> Floats:
    """The share of rollouts that would have to end otherwise to turn one distribution into the other."""
    return np.asarray(np.abs(first - second).sum(-1) / 2)
