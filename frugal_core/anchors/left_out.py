"""What rollouts that can't be scored do to a run. They are no random sample: they are mostly the long ones."""

import numpy as np

from frugal_core.anchors.bayes.posterior import Posterior
from frugal_core.anchors.bayes.prior import CURVES
from frugal_core.common.arrays import Flags, Floats, Ints

_ENOUGH = 10  # Left out with none scored, to give a place up. Each one that is scored buys as many more.
_REACH = 3  # Chunks.


def barren(scored: Ints, unusable: Ints) -> Flags:
    """Chunks where more rollouts would be wasted: hardly any there could be scored, or none at all nearby."""
    if unusable.sum() < _ENOUGH:
        return np.zeros(len(scored), bool)
    drawn, window = scored + unusable, np.ones(2 * _REACH + 1)
    scored_near, drawn_near = (np.convolve(counts, window)[_REACH:-_REACH] for counts in (scored, drawn))
    hardly_any_here = unusable >= _ENOUGH * (scored + 1)
    return np.asarray(hardly_any_here | ((drawn_near >= _ENOUGH) & (scored_near == 0)))


def bounds(rate: Floats, scored: Ints, unusable: Ints) -> tuple[Floats, Floats]:
    """Each rate if all the rollouts left out had failed, and if all had succeeded."""
    drawn = scored + unusable
    if not unusable.any():
        return rate, rate
    sampled = np.flatnonzero(drawn)
    share = np.interp(np.arange(len(rate)), sampled, unusable[sampled] / drawn[sampled])
    least = np.nan_to_num(rate) * (1 - share)
    return least, least + share


def share_left_out(scored: Ints, unusable: Ints) -> Floats:
    """The share of rollouts left out at each chunk, smoothed with its neighbours' since a few draws say little."""
    return Posterior(CURVES[0], unusable, scored + unusable).mean if unusable.any() else np.zeros(len(scored))


def least_distance(shares: Floats, left_out: Floats) -> Floats:
    """The total variation between each chunk's shares and the next one's, if those left out made them alike."""
    known = shares * (1 - left_out)[:, None]
    return np.append(np.maximum(known[1:], known[:-1]).sum(1) - 1, 0).clip(0)
