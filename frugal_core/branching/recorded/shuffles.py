"""Random orders of recorded votes. They are kept as small numbers and used a block at a time, which bounds memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from frugal_core.branching.recorded.votes import VotedQuestion
from frugal_core.branching.tally import ABSTAIN, STATEMENT, tally
from frugal_core.common import limits
from frugal_core.common.arrays import Flags, Floats, Ints
from frugal_core.common.errors import FrugalError
from frugal_core.common.keys import key_of

MOST_REPEATS = 100_000
_MOST_BRANCHES_REPLAYED = 50_000_000
_MOST_VOTES_SHUFFLED = 500_000_000
_BLOCK_CELLS = 1_000_000


def check_replay(max_branches: int, repeats: int | None, seed: int) -> None:
    """Refuse what no votes could be replayed with."""
    if max_branches < 1 or seed < 0 or (repeats is not None and repeats < 1):
        raise FrugalError("A replay needs a branch, a repeat and a seed of 0 or more.")
    limits.check(max_branches, limits.BRANCHES, "branches")
    limits.check(repeats or 0, MOST_REPEATS, "repeats")


class Block(NamedTuple):
    """Some of the orders, a row each."""

    question: Ints
    branches: Ints  # Their numbers among all the recorded branches. 0 fills the row of a question that has too few.
    leaders: Ints  # The leading answer after none of the branches, after one, and so on.


class Shuffles:
    """`repeats` random orders of every question's branches, cut at `most`. Each question numbers its own answers."""

    def __init__(self, questions: Sequence[VotedQuestion], most: int, repeats: int, seed: int) -> None:
        sizes, rows = np.array([len(question.answers) for question in questions]), len(questions) * repeats
        limits.check(rows * most, _MOST_BRANCHES_REPLAYED, "questions × repeats × branches")
        limits.check(int(sizes.sum()) * repeats, _MOST_VOTES_SHUFFLED, "recorded votes × repeats")
        self._repeats = repeats
        self.caps: Ints = np.minimum(sizes, most)
        self._branches = np.zeros((rows, most), np.min_scalar_type(sizes.sum()))

        answers, early, tokens, right, starts = [ABSTAIN], [ABSTAIN], [0], list[bool](), list[int]()
        for number, question in enumerate(questions):
            row = number * repeats
            for orders in _random_orders(question, repeats, seed):
                self._branches[row : row + len(orders), : self.caps[number]] = len(answers) + orders[:, :most]
                row += len(orders)
            names = dict.fromkeys(["", *question.answers, *filter(None, question.early)])
            codes = {name: code for code, name in enumerate(names)}
            early += [STATEMENT if each is None else codes[each] for each in question.early or question.answers]
            answers += [codes[answer] for answer in question.answers]
            tokens += question.tokens
            starts.append(len(right))
            right += [bool(name) and name in question.right for name in codes]
        self.answers: Ints = np.array(answers)
        self._early = np.array(early) if any(question.early for question in questions) else None
        self.tokens: Floats = np.array(tokens, float)
        self._right, self._starts = np.array(right), np.array(starts)

        # A count has a cell for each answer, and an order has one for each branch.
        largest = max(max(answers), max(early))
        self._block_rows = max(_BLOCK_CELLS // max(most, largest), 1)
        self._leaders = np.zeros((rows, most + 1), np.min_scalar_type(largest))
        for block in self.blocks():
            block.leaders[:] = tally(self.answers[block.branches]).leader
            if (unstated := self.early(block)) is not None:
                is_early = (unstated == STATEMENT).cumsum(1) == 0
                block.leaders[:, 1:][is_early] = tally(unstated.clip(0)).leader[:, 1:][is_early]

    def early(self, block: Block) -> Ints | None:
        """The answers until a label or a call has come in. None where no question has stray numbers beside those."""
        return None if self._early is None else self._early[block.branches]

    def blocks(self) -> Iterator[Block]:
        for start in range(0, len(self._branches), self._block_rows):
            end = min(start + self._block_rows, len(self._branches))
            yield Block(np.arange(start, end) // self._repeats, self._branches[start:end], self._leaders[start:end])

    def are_right(self, question: Ints, answer: Ints) -> Flags:
        return np.asarray(self._right[self._starts[question] + answer])


def _random_orders(question: VotedQuestion, repeats: int, seed: int) -> Iterator[Ints]:
    """Yield random orders of a question's branches, a block at a time.

    They are seeded by its own votes, so they are the same whatever else is replayed, and in whatever order.
    """
    rng = np.random.default_rng([seed, int(key_of(question.answers, question.tokens), 16)])
    at_once = _BLOCK_CELLS // (len(question.answers) + 1) + 1
    for done in range(0, repeats, at_once):
        yield rng.random((min(at_once, repeats - done), len(question.answers))).argsort(1)
