"""The `answers` target on Forking Fast's data: distance to the reference, and how often the bands cover it.

Constants are fitted on every other trace, with `--fit`. The rest are held out.
"""

import sys
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from benchmarks.common import reference
from frugal_core import Bayes, Order, Strategy, Trace, load_traces, replay
from frugal_core.anchors.bayes.prior import Prior
from frugal_core.anchors.shares.estimate import Shares
from frugal_core.anchors.shares.stick_breaking import StickBreaking, StickPriors
from frugal_core.anchors.strategies import resolve
from frugal_core.anchors.target import ANSWERS
from frugal_core.common.arrays import Floats

# Round numbers, so that the fit owes nothing to the held-out traces.
START = Prior(0.01, 0.1, 0.5, move_odds=0.3, jump_odds=0.03, brevity=0.7, openness=1, pull=0.1, end_pull=2)
SMALLEST = 0.02  # Nearly any band covers a share under this, so coverage is given without those too.


@dataclass(frozen=True)
class Measured:
    draws: float  # A sentence.
    total_variation: float
    coverage: float
    coverage_of_larger: float
    rounds: float


def true_shares() -> dict[str, pd.DataFrame]:
    table = pd.read_csv(reference() / "forks" / "reference.csv")
    return {
        str(name): rows.pivot(index="chunk", columns="answer", values="share") for name, rows in table.groupby("trace")
    }


def _shares(trace: Trace, strategy: Strategy, order: Order) -> tuple[Shares, int]:
    run = replay(trace, strategy, target=ANSWERS, order=order)
    assert run.estimate.shares
    return run.estimate.shares, len(run.rounds)


def measure(traces: Sequence[Trace], strategy: Strategy, orders: Sequence[Order]) -> Measured:
    truths, draws, distances, covered, larger, rounds = true_shares(), [], [], [], [], []
    for trace, order in ((trace, order) for trace in traces for order in orders):
        (shares, taken), truth = _shares(trace, strategy, order), truths[trace.name]
        share, low, high = (
            pd.DataFrame(values, columns=list(shares.names)).reindex(columns=truth.columns, fill_value=0).to_numpy()
            for values in (shares.share, shares.low, shares.high)
        )
        true = truth.to_numpy()
        draws += shares.drawn.counts.sum(1).tolist()
        distances += (np.abs(share - true).sum(1) / 2).tolist()
        inside = (low <= true) & (true <= high)
        covered += inside.ravel().tolist()
        larger += inside[(true >= SMALLEST) & (true <= 1 - SMALLEST)].tolist()
        rounds.append(taken)
    return Measured(*(float(np.mean(values)) for values in (draws, distances, covered, larger, rounds)))


def fit(traces: Sequence[Trace], twins: Sequence[Trace]) -> StickPriors:
    """The priors under which a few draws of one file best predict the shares in the other, which is independent."""
    cases = []
    for own, other in (*zip(traces, twins, strict=True), *zip(twins, traces, strict=True)):
        few = _shares(own, Bayes(), Order())[0].drawn
        full = _shares(other, resolve("paper"), Order())[0]
        wanted = pd.DataFrame(full.share, columns=list(full.names)).reindex(columns=list(few.names), fill_value=0)
        cases.append((few.counts, wanted.to_numpy()))

    def priors(logs: Floats, digits: int = 15) -> StickPriors:
        values = [float(f"{value:.{digits}g}") for value in np.exp(logs)]
        return StickPriors(Prior(*values[:9]), Prior(*[*values[9:], 0.0]))

    def error(logs: Floats) -> float:
        gaps = [
            np.hypot(StickBreaking(counts, priors(logs)).mean - wanted, 0.003).sum(1) / 2 for counts, wanted in cases
        ]
        return float(100 * np.concatenate(gaps).mean() + 0.003 * ((logs - start) ** 2).sum())

    start = np.log([*astuple(START), *astuple(START)[:-1]])
    best = minimize(error, start, method="L-BFGS-B", options={"maxiter": 25, "eps": 1e-3})
    return priors(best.x, digits=3)


def main() -> None:
    files = ("draws.parquet", "replicate.parquet")
    draws, replicate = (sorted(load_traces(reference() / "forks" / file), key=lambda t: t.name) for file in files)
    if "--fit" in sys.argv:
        print(fit(draws[::2], replicate[::2]))
        return
    orders = [Order(seed=seed, shuffle=True) for seed in range(2)]
    strategies: dict[str, Strategy] = {
        f"bayes, effort {effort}": Bayes(effort=effort) for effort in (3, 4, 4.5, 5, 6, 7)
    }
    strategies |= {name: resolve(name) for name in ("hybrid", "bisect", "paper")}
    for half, start in (("fitted", 0), ("held out", 1)):
        traces = [*draws[start::2], *replicate[start::2]]
        rows = {name: vars(measure(traces, strategy, orders)) for name, strategy in strategies.items()}
        print(half, pd.DataFrame(rows).T.round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
