"""How long rounds take on a model that writes many replies at once.

Time is counted in tokens written one after another. `python -m benchmarks.wide_rounds` checks this against a clock.
"""

import numpy as np

from frugal_core.anchors.run import Run
from frugal_core.common.arrays import Floats

REFERENCE_SLOTS = 256  # The server on which comparisons state a speed-up.
_SPREAD = 0.3  # Assumed, of the logarithm of a reply's length.


def rounds_time(rollouts: Floats, tokens: Floats, slots: int) -> float:
    """The time that some rounds take, from arrays of (rounds, chunks).

    A round lasts until the slots have worked through it, and its slowest rollout has ended.
    """
    longest = (tokens / np.maximum(rollouts, 1)).max(1, initial=0)
    worked_through = tokens.sum(1) / slots + longest * (1 - 1 / slots) / 3
    slowest = longest * np.exp(_SPREAD * np.sqrt(np.log(rollouts.sum(1).clip(1, slots))))  # The more, the slower.
    return float(np.maximum(worked_through, slowest).sum())


def run_time(run: Run, slots: int = REFERENCE_SLOTS) -> float:
    if not run.rounds:
        return 0.0
    rollouts = np.array([draws.scored + draws.unusable for draws in run.rounds], float)
    return rounds_time(rollouts, np.array([draws.tokens for draws in run.rounds]), slots)
