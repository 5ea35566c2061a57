"""What-if in simulation: how often an effect is found, at what cost and size, and how often a false alarm is raised."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from frugal_core.followups.arms import Limits, WhatIf, rounds
from frugal_core.followups.edits import Edit
from frugal_core.live.followup_context import Rollout

_MOST = 100


class Measured(NamedTuple):
    clear: float  # The share of runs that claim an effect.
    rollouts: float  # An arm, on average.
    covered: float
    size: float  # The mean estimate,
    size_when_clear: float  # and that of the runs that claim an effect.


def one_edit(before: float, after: float, rng: np.random.Generator) -> WhatIf:
    arms = [tuple(Rollout("", int(won)) for won in rng.random(3 * _MOST) < rate) for rate in (before, after)]
    start = WhatIf(Edit(0, "delete"), sentence="", model="simulated", rate_name="rate")
    *_, result = rounds(start, lambda rollouts: [arm[:rollouts] for arm in arms], Limits(_MOST))
    return result


def simulate(before: float, after: float, runs: int) -> Measured:
    rng = np.random.default_rng(0)
    results = [one_edit(before, after, rng) for _ in range(runs)]
    clear = [result for result in results if result.ending == "clear"]
    figures = (
        len(clear) / runs,
        fmean(result.samples / 2 for result in results),
        fmean(result.low < after - before < result.high for result in results),
        fmean(result.effect or 0 for result in results),
        fmean(result.effect or 0 for result in clear) if clear else np.nan,
    )
    return Measured(*np.round(figures, 3).tolist())


if __name__ == "__main__":
    for before, after in ((0.8, 0.3), (0.8, 0.5), (0.8, 0.6), (0.6, 0.4), (0.5, 0.5), (0.8, 0.8), (0.98, 0.98)):
        print(f"{before} to {after}: {simulate(before, after, 1000)}")
