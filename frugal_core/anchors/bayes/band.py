"""An interval for each chunk's true rate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frugal_core.anchors.bayes.posterior import Posterior
from frugal_core.anchors.bayes.prior import EDGES, STATES
from frugal_core.common.arrays import Floats

# Plain quantiles cover too little beside jumps, which smoothing blurs, and too much on flat stretches. So the tails
# are scaled by whether the mean changes by `_STEEP` within three chunks. The numbers were set on simulated traces.
_STEEP, _STEEP_TAIL, _FLAT_TAIL = 0.08, 0.3, 1.35


def _quantile(states: Floats, levels: Floats) -> Floats:
    """With a state's probability spread evenly over its cell."""
    totals, rows = states.cumsum(1), np.arange(len(states))
    cell = (totals < levels[:, None]).sum(1).clip(max=STATES - 1)
    within = 1 - (totals[rows, cell] - levels) / states[rows, cell]
    return np.asarray(np.sin(EDGES[cell] + within.clip(0, 1) * EDGES[1]) ** 2)


def band(posterior: Posterior, confidence: float) -> tuple[Floats, Floats]:
    """The lower and upper ends of the share of rollouts that differ from the base trace."""
    steep = np.ptp(sliding_window_view(np.pad(posterior.mean, 3, "edge"), 7), axis=1) > _STEEP
    tails = (1 - confidence) / 2 * np.where(steep, _STEEP_TAIL, _FLAT_TAIL)
    return _quantile(posterior.states, tails), _quantile(posterior.states, 1 - tails)
