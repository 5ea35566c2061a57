"""The state of many votes after each of their branches: all that a stopping rule may see."""

from dataclasses import dataclass

import numpy as np

from frugal_core.common.arrays import Floats, Ints

ABSTAIN = 0
_BLOCK = 200  # Votes tallied at once. Neighbours are mostly of one question, so a block has few distinct answers.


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
    if len(answers) <= _BLOCK:
        return _tally_block(answers, tokens)
    blocks = [_tally_block(answers[i : i + _BLOCK], tokens[i : i + _BLOCK]) for i in range(0, len(answers), _BLOCK)]
    return Tally(**{name: np.concatenate([vars(block)[name] for block in blocks]) for name in vars(blocks[0])})


def _tally_block(answers: Ints, tokens: Floats) -> Tally:
    """Working arrays are (votes, branches, answers): each answer's total after each branch."""
    votes, branches = answers.shape
    places, voted = np.arange(branches), answers != ABSTAIN
    given = (answers[..., None] == np.arange(max(answers.max(initial=0), 2) + 1)) & voted[..., None]
    counts = given.cumsum(1)
    measured = (given & (tokens > 0)[..., None]).cumsum(1)
    log_total = np.where(given, np.log(np.maximum(tokens, 1))[..., None], 0).cumsum(1)

    # Under one vote, and larger for an answer that came earlier, so that it only breaks ties.
    precedence = 0.5 * (1 - given.argmax(1) / branches)
    standing = np.where(counts, counts + precedence[:, None], 0)
    leader = (np.arange(votes)[:, None], places, standing.argmax(2))
    standing[leader] = -1
    runner_up = (*leader[:2], standing.argmax(2))
    log_length, rival_log_length = (log_total[at] / np.maximum(measured[at], 1) for at in (leader, runner_up))

    streak_start = np.maximum.accumulate(np.where(np.diff(answers, prepend=ABSTAIN), places, 0), axis=1)
    return Tally(
        drawn=np.broadcast_to(places + 1, answers.shape),
        voted=voted.cumsum(1),
        leader=leader[2],
        first=counts[leader],
        second=counts[runner_up],
        streak=np.where(voted, places + 1 - streak_start, 0),
        length=np.where(measured[leader], np.exp(log_length), 0),
        brevity=np.where((measured[leader] > 0) & (measured[runner_up] > 0), rival_log_length - log_length, 0),
    )
