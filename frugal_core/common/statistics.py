"""Intervals, a ranking score, and folds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from frugal_core.common.arrays import Flags, Floats
from frugal_core.common.keys import key_of

_Z = 1.96


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float


def wilson(share: float, count: int) -> tuple[float, float]:
    centre = share + _Z**2 / (2 * count)
    half = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    return max(0.0, (centre - half) / scale), min(1.0, (centre + half) / scale)


def upper_bound(mean: float, count: float, largest: float, confidence: float) -> float:
    """A bound on the true mean of `count` independent values between 0 and `largest`.

    It is Clopper and Pearson's, as if each value were at one of those ends, which is where they would vary most. So
    it allows for large values that are too rare to have been seen, even if all the seen ones are 0.
    """
    hits = mean / largest * count
    return largest * float(betaincinv(hits + 1, count - hits, confidence)) if hits < count else largest


def difference(before: Sequence[float], after: Sequence[float]) -> Interval:
    """After minus before, of two independent sets of zeros and ones of fixed sizes, with Newcombe's interval."""
    first, second = sum(before) / len(before), sum(after) / len(after)
    (first_low, first_high), (second_low, second_high) = wilson(first, len(before)), wilson(second, len(after))
    change = second - first
    return Interval(
        change,
        change - math.hypot(second - second_low, first_high - first),
        change + math.hypot(second_high - second, first - first_low),
    )


def bounded_difference(before: Sequence[float | None], after: Sequence[float | None]) -> Interval | None:
    """The same where some outcomes are unknown, with an interval that holds whatever they were.

    The value is that of the known ones. None if a side has none.
    """
    known = [[outcome for outcome in side if outcome is not None] for side in (before, after)]
    if not all(known):
        return None
    low, high = (
        difference(filled(before, 1), filled(after, 0)).low,
        difference(filled(before, 0), filled(after, 1)).high,
    )
    return Interval(difference(*known).value, low, high)


def filled(outcomes: Sequence[float | None], value: float) -> list[float]:
    return [value if outcome is None else outcome for outcome in outcomes]


def paired(differences: Floats) -> Interval:
    """The mean of one difference a question."""
    mean = float(differences.mean())
    half = _Z * float(differences.std(ddof=1)) / math.sqrt(len(differences)) if len(differences) > 1 else math.nan
    return Interval(mean, mean - half, mean + half)


def auroc(scores: Floats, positive: Flags) -> Interval | None:
    """The chance that a positive outscores a negative, with Hanley and McNeil's interval. None without both."""
    high, low = scores[positive], np.sort(scores[~positive])
    if not len(high) or not len(low):
        return None
    area = float((np.searchsorted(low, high) + np.searchsorted(low, high, "right")).mean()) / (2 * len(low))
    spread = area * (1 - area) + (len(high) - 1) * (area / (2 - area) - area**2)
    spread += (len(low) - 1) * (2 * area**2 / (1 + area) - area**2)
    half = _Z * math.sqrt(max(spread, 0) / (len(high) * len(low)))
    return Interval(area, max(0.0, area - half), min(1.0, area + half))


def paired_shares(first: Flags, second: Flags) -> Interval:
    """The second's share less the first's, on the same items. Agresti and Min's interval holds with few that differ."""
    gained, lost, total = int((second & ~first).sum()), int((first & ~second).sum()), len(first) + 2
    centre, half = (gained - lost) / total, _Z * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / total) / total
    return Interval((gained - lost) / len(first), max(centre - half, -1), min(centre + half, 1))


def folds(groups: Sequence[str], count: int = 5) -> list[Flags]:
    """The items that each fold holds out. Those of one group stay together, and their order doesn't matter."""
    names = sorted(set(groups), key=key_of)
    fold_of = {name: place % count for place, name in enumerate(names)}
    assigned = np.array([fold_of[group] for group in groups])
    return [assigned == fold for fold in range(min(count, len(names)))]
