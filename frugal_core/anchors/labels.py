"""The label of a chunk: does its rate differ from the base outcome, by a percentile bootstrap?"""

from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import bdtr

from frugal_core.common.arrays import Floats, Ints
from frugal_core.common.statistics import clopper_pearson
from frugal_core.traces.terms import Label

Bootstrap = Literal["exact", "monte-carlo"]

PAPER_CONFIDENCE = 0.95
# Rates are ratios of small integers, so a difference that equals a threshold may fall just short in floating point.
TOLERANCE = 1e-9


def decisive_label(base: int) -> Label:
    """The one label besides UNCERTAIN that a trace with this base outcome can have."""
    return Label.IMPORTANT if base else Label.NEGLIGIBLE


@lru_cache(maxsize=200_000)
def _interval(successes: int, drawn: int, confidence: float, bootstrap: Bootstrap) -> tuple[float, float]:
    if drawn == 0:
        return 0.0, 1.0
    tails = ((1 - confidence) / 2, (1 + confidence) / 2)
    if bootstrap == "exact":  # Resampling binary outcomes gives exactly a binomial distribution.
        low, high = np.searchsorted(bdtr(np.arange(drawn + 1), drawn, successes / drawn), tails)
    else:
        low, high = np.quantile(np.random.default_rng(42).binomial(drawn, successes / drawn, 1000), tails)
    return float(low) / drawn, float(high) / drawn


def intervals(successes: Ints, drawn: Ints, confidence: float, bootstrap: Bootstrap = "exact") -> tuple[Floats, Floats]:
    """The bootstrap's ends of each chunk's rate, which labels are defined by; 0 to 1 where nothing was drawn."""
    pairs = zip(successes.tolist(), drawn.tolist(), strict=True)
    ends = np.array([_interval(k, n, confidence, bootstrap) for k, n in pairs]).reshape(-1, 2)
    return ends[:, 0], ends[:, 1]


def shown_intervals(successes: Ints, drawn: Ints, confidence: float) -> tuple[Floats, Floats]:
    """The ends of each rate to report. They are exact, since the bootstrap's shrink to a point where rollouts agree.

    They reach 0 or 1 wherever the bootstrap's do, so that they never contradict a label of UNCERTAIN.
    """
    pairs = zip(successes.tolist(), drawn.tolist(), strict=True)
    exact = np.array([clopper_pearson(k, n, confidence) for k, n in pairs]).reshape(-1, 2)
    low, high = intervals(successes, drawn, confidence)
    return np.minimum(low, exact[:, 0]), np.maximum(high, exact[:, 1])


def classify(base: int, low: Floats, high: Floats) -> Ints:
    """Labels from the intervals of the rates."""
    return np.select([high < base, low > base], [Label.IMPORTANT, Label.NEGLIGIBLE], Label.UNCERTAIN)


@lru_cache(maxsize=4096)
def _needed(cap: int, base: int) -> int:
    for differing in range(1, cap + 1):
        low, high = _interval(cap - differing if base else differing, cap, PAPER_CONFIDENCE, "exact")
        if high < base or low > base:
            return differing
    return cap + 1


def differing_needed(caps: Ints, base: int) -> Ints:
    """How many of a chunk's rollouts must end unlike the base trace for brute force to give a decisive label."""
    return np.array([_needed(cap, base) for cap in caps.tolist()])
