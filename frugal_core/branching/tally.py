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
        answer = answers[:, i]
        voters = np.flatnonzero(answer != ABSTAIN)
        given = (voters, answer[voters])
        # Under half a vote, and larger for an answer that came earlier, so that it only breaks ties.
        precedence[given] = np.where(counts[given], precedence[given], 0.5 * (1 - i / branches))
        counts[given] += 1
        measured[given] += np.sign(tokens[voters, i])
        log_total[given] += np.log(np.maximum(tokens[voters, i], 1))
        streak[voters, i] = 1
        if i:
            repeated = voters[answer[voters] == answers[voters, i - 1]]
            streak[repeated, i] += streak[repeated, i - 1]

        standing = counts + precedence
        top = standing.argmax(1)
        standing[rows, top] = -1
        runner_up = standing.argmax(1)
        leader[:, i], first[:, i], second[:, i] = top, counts[rows, top], counts[rows, runner_up]
        pair = (rows, np.stack([top, runner_up]))
        log_lengths = log_total[pair] / np.maximum(measured[pair], 1)
        length[:, i] = np.where(measured[rows, top], np.exp(log_lengths[0]), 0)
        brevity[:, i] = np.where(measured[pair].all(0), log_lengths[1] - log_lengths[0], 0)
    return Tally(
        drawn=np.broadcast_to(np.arange(1, branches + 1), answers.shape),
        voted=(answers != ABSTAIN).cumsum(1),
        leader=leader,
        first=first,
        second=second,
        streak=streak,
        length=length,
        brevity=brevity,
    )
