"""The state of many votes after each of their branches: all that a stopping rule may see."""

from dataclasses import dataclass

import numpy as np

from frugal_core.common.arrays import Floats, Ints

ABSTAIN = 0


@dataclass(frozen=True)
class Tally:
    """Arrays are (votes, branches). Column i depends on the first i + 1 branches alone."""

    drawn: Ints
    voted: Ints  # Those that gave an answer.
    leader: Ints  # The leading answer; of equals, the one given first.
    first: Ints  # Its votes.
    second: Ints  # The runner-up's.
    streak: Ints  # How many branches in a row have now given one answer.
    length: Floats  # The geometric mean of the leader's tokens; 0 if unknown.
    brevity: Floats  # The log of how much longer the runner-up's branches are than the leader's; 0 if unknown.

    @property
    def lead(self) -> Ints:
        return self.first - self.second


def tally(answers: Ints, tokens: Floats) -> Tally:
    """`answers` holds small whole numbers, one for each distinct answer. `tokens` is 0 where it wasn't recorded."""
    votes, branches = answers.shape
    rows, kinds = np.arange(votes), max(int(answers.max(initial=0)) + 1, 3)
    counts, measured, log_total, precedence = np.zeros((4, votes, kinds))
    leader, first, second, streak = np.zeros((4, votes, branches), np.int64)
    length, brevity = np.zeros((2, votes, branches))
    for i in range(branches):
        answer, voted = answers[:, i], answers[:, i] != ABSTAIN
        precedence[rows, answer] += (counts[rows, answer] == 0) * voted * 0.5 * (1 - i / branches)
        counts[rows, answer] += voted
        measured[rows, answer] += voted & (tokens[:, i] > 0)
        log_total[rows, answer] += voted * np.log(np.maximum(tokens[:, i], 1))

        standing = counts + precedence
        top = standing.argmax(1)
        standing[rows, top] = -1
        runner_up = standing.argmax(1)
        leader[:, i], first[:, i], second[:, i] = top, counts[rows, top], counts[rows, runner_up]
        streak[:, i] = voted * (1 + (answer == answers[:, i - 1]) * streak[:, i - 1] * (i > 0))
        pair = (rows, np.stack([top, runner_up]))
        lengths = log_total[pair] / np.maximum(measured[pair], 1)
        length[:, i] = np.exp(lengths[0]) * (measured[rows, top] > 0)
        brevity[:, i] = (lengths[1] - lengths[0]) * measured[pair].all(0)
    drawn = np.broadcast_to(np.arange(1, branches + 1), answers.shape)
    return Tally(drawn, (answers != ABSTAIN).cumsum(1), leader, first, second, streak, length, brevity)
