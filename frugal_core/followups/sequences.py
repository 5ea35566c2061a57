"""95% intervals that hold however often they are looked at, by betting (Waudby-Smith and Ramdas, arXiv 2010.09686).

A gambler who bets against the true mean can't expect to gain, so by Ville's inequality the chance that their capital
ever grows twentyfold is at most 5%. The interval is every mean against which it hasn't.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import logsumexp

from frugal_core.common.statistics import Interval, bounded_difference, filled

RISK = 0.05
_MEANS = np.linspace(0, 1, 401)[:, None]
_STAKES = np.linspace(0.05, 0.95, 10)  # Of the most that could be lost. The capital is spread evenly over them.


def running_mean(values: Sequence[float]) -> Interval:
    """The mean of independent values from 0 to 1, with an interval that holds however often it is looked at."""
    return _of_counts(frozenset(Counter(values).items()))


@lru_cache(maxsize=20_000)
def _of_counts(counts: frozenset[tuple[float, int]]) -> Interval:
    """The interval, which depends only on how often each value came. A what-if repeats its looks, so it is cached."""
    bets = np.hstack([_STAKES / np.maximum(_MEANS, 1e-9), -_STAKES / np.maximum(1 - _MEANS, 1e-9)])
    logs = sum((times * np.log1p(bets * (value - _MEANS)) for value, times in counts), bets * 0)
    rejected = logsumexp(logs, axis=1) - np.log(bets.shape[1]) >= -np.log(RISK)
    total, means = sum(times for _, times in counts), _MEANS[:, 0]
    mean = sum(value * times for value, times in counts) / total if total else 0.5
    # Each end is the nearest mean that is rejected, so that the grid can only widen the interval.
    low, high = means[rejected & (means < mean)].max(initial=0), means[rejected & (means > mean)].min(initial=1)
    return Interval(mean, float(low), float(high))


def running_difference(before: Sequence[int | None], after: Sequence[int | None]) -> Interval:
    """The mean of after minus before, from the outcomes in pairs. Outcomes that one side has over are not used.

    The interval holds whatever the unknown outcomes were. The value is that of the known ones, or 0 without any.
    """
    pairs = min(len(before), len(after))
    before, after = before[:pairs], after[:pairs]
    low = _of_pairs(filled(before, 1), filled(after, 0)).low
    high = _of_pairs(filled(before, 0), filled(after, 1)).high
    among_known = bounded_difference(before, after)
    return Interval(round(among_known.value, 9) if among_known else 0, low, high)


def _of_pairs(before: Sequence[float], after: Sequence[float]) -> Interval:
    halves = running_mean([(second - first + 1) / 2 for first, second in zip(before, after, strict=True)])
    return Interval(*(round(2 * end - 1, 9) for end in halves))
