"""Fits the prior of `bayes` by maximum likelihood, and prints the constants for `anchors/bayes/prior.py`."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import published
from frugal_core import Trace, replay
from frugal_core.anchors.bayes.posterior import likelihoods
from frugal_core.anchors.bayes.prior import Prior, chain
from frugal_core.common.arrays import Floats

# The search starts from round numbers, not from the fit, so that a fold's prior owes nothing to its held-out traces.
START = Prior(
    drift_width=0.02,
    move_width=0.1,
    jump_width=0.35,
    move_odds=0.2,
    jump_odds=0.05,
    brevity=0.5,
    openness=0.5,
    pull=0.5,
    end_pull=3.0,
)


def fit(traces: Sequence[Trace]) -> Prior:
    runs = [replay(trace, "paper") for trace in traces]
    sizes = np.array([len(run.scored) for run in runs])
    evidence = [likelihoods(run.scored - run.successes if run.base else run.successes, run.scored) for run in runs]
    padded = np.stack([np.pad(rows, ((0, sizes.max() - len(rows)), (0, 0))) for rows in evidence], 1)

    def surprise(logs: Floats) -> float:
        """Minus the log-likelihood a chunk, by the forward algorithm on all traces at once."""
        chains = [chain(Prior(*np.exp(logs)), size) for size in sizes]
        steps, belief, total = np.stack([c.step for c in chains]), np.stack([c.start for c in chains]), 0.0
        for i, rows in enumerate(padded):
            joint = belief * np.where((sizes > i)[:, None], rows, 1)
            joint[sizes == i + 1] *= chains[0].end
            total += np.log(joint.sum(1)).sum()
            joint /= joint.sum(1, keepdims=True)
            belief = (joint[:, None] @ steps)[:, 0]
        for links, size in zip(chains, sizes, strict=True):  # Normalises for the weight on the last state.
            total -= np.log(links.start @ np.linalg.matrix_power(links.step, size - 1) @ links.end)
        return float(-total / sizes.sum())

    best = minimize(surprise, np.log(astuple(START)), method="L-BFGS-B", bounds=[(-6, 4)] * 9, options={"maxiter": 40})
    return Prior(*(float(f"{value:.3g}") for value in np.exp(best.x)))


if __name__ == "__main__":
    print(fit([trace for traces in published().values() for trace in traces]))
