"""How often a rule can change the answer to a single question, on made-up votes that are as close as votes get."""

from functools import lru_cache

import numpy as np

from frugal_core.branching.recorded.replay import Orders
from frugal_core.branching.recorded.votes import VotedQuestion
from frugal_core.branching.stopping import Stopping
from frugal_core.common.statistics import wilson

_MOST_SIZES = 8  # Of the winner's side that are tried.
_BRANCHES_REPLAYED = 16_000  # For each close call.
_FEWEST_ORDERS = 100
_SLOW, _QUICK = 1000, 30


def close_call(won: int, lost: int, others: tuple[str, ...]) -> VotedQuestion:
    """The winner's branches are the slowest and abstentions the quickest, which misleads a race most."""
    answers = ("won",) * won + ("lost",) * lost + others
    tokens = tuple(_SLOW if answer == "won" else _QUICK if answer else 1 for answer in answers)
    return VotedQuestion("", "", answers, tokens, ())


@lru_cache(maxsize=8)
def _close_calls(most: int) -> Orders:
    """A tie, and wins by one vote where the other branches abstain or scatter."""
    half = most // 2
    calls = [close_call(half, half, ("",) * (most % 2))]
    for won in sorted({*np.geomspace(2, max(half, 2), _MOST_SIZES).round().astype(int), half - 1, (most + 1) // 2}):
        if won > 1 and (rest := most - 2 * won + 1) >= 0:
            calls += [close_call(won, won - 1, others) for others in (("",) * rest, tuple(map(str, range(rest))))]
    return Orders(list(dict.fromkeys(calls)), most, repeats=max(_BRANCHES_REPLAYED // most, _FEWEST_ORDERS))


@lru_cache(maxsize=256)
def worst_change(stopping: Stopping) -> float:
    """The largest share of orders in which the rule changes a close call's answer, with room for sampling error."""
    orders = _close_calls(stopping.max_branches)
    return wilson(float(orders.stop(stopping).changed.max()), orders.repeats)[1]
