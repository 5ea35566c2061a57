"""The intervals and shift probabilities of `bayes` on simulated traces, whose true rates are known.

Writes docs/calibration.png, which needs Chromium.
"""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from frugal_core import Run, Target, Trace, replay
from frugal_core.anchors.evaluation.simulation import Process, simulate_trace
from frugal_core.common.paths import APP
from frugal_core.reporting.figures import style
from tests.support.browser import chromium, new_tab

Runs = list[tuple[Trace, Run]]


def simulated_runs(process: Process, target: Target, count: int, rounds: int | None = None) -> Runs:
    traces = (simulate_trace(5000 + seed, process=process) for seed in range(count))
    return [(trace, replay(trace, "bayes", target=target, rounds=rounds)) for trace in traces]


def coverage(runs: Runs) -> tuple[float, float]:
    """How often the interval holds the true rate: at all chunks, and at those beside a true jump of 0.2 or more."""
    covered, beside = [], []
    for trace, run in runs:
        truth = np.array([chunk.true_rate for chunk in trace.chunks])
        jumps = Target().shifts(truth)
        covered.append((run.estimate.low <= truth) & (truth <= run.estimate.high))
        beside.append(covered[-1][jumps | np.roll(jumps, 1)])
    return float(np.concatenate(covered).mean()), float(np.concatenate(beside).mean())


def reliability(runs: Runs) -> pd.DataFrame:
    """By bin of the stated probability of a shift, how often brute force finds one."""
    pairs = (
        pd.DataFrame({"p": run.estimate.shift_probability, "y": replay(trace, "paper").estimate.shift})
        for trace, run in runs
    )
    chunks = pd.concat(pairs, ignore_index=True)
    bins = chunks.groupby(np.digitize(chunks["p"], [0.02, 0.1, 0.3, 0.5, 0.7, 0.9]))
    return bins.agg(forecast=("p", "mean"), observed=("y", "mean"), chunks=("p", "size"))


def main() -> None:
    figure = go.Figure(
        go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line={"color": style.GREY, "dash": "dot"}, name="ideal")
    )
    processes: tuple[Process, ...] = ("drift", "plateaus", "waves")
    for process, colour, symbol in zip(processes, style.SERIES, ("circle", "square", "diamond"), strict=False):
        for target in (Target(), Target(kind="shift")):
            runs = simulated_runs(process, target, 150)
            print(
                f"{process}, {target.kind}: covers",
                " overall, ".join(f"{share:.1%}" for share in coverage(runs)),
                "beside jumps",
            )
        # A finished run has little doubt left, so runs stopped early supply the probabilities in between.
        bins = reliability(
            runs + [pair for rounds in (4, 8, 12) for pair in simulated_runs(process, target, 150, rounds)]
        )
        print(bins.round(3).to_string(index=False))
        error = {"array": 1.96 * np.sqrt(bins["observed"] * (1 - bins["observed"]) / bins["chunks"]), "thickness": 1}
        marker = {"color": colour, "symbol": symbol, "size": 8}
        figure.add_scatter(
            x=bins["forecast"], y=bins["observed"], error_y=error, name=f"simulated: {process}", marker=marker
        )
    style.finish(figure, 420, "Stated probability of a shift", "Share that brute force calls a shift")
    with chromium() as browser:
        page = new_tab(browser, 640, 440)
        page.set_content(figure.to_html(config={"displayModeBar": False}))
        page.locator(".js-plotly-plot").screenshot(path=APP / "docs/calibration.png")


if __name__ == "__main__":
    main()
