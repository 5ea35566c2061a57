"""Whether `real_probability` means what it says: on simulated traces, and against independent recorded rollouts."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from benchmarks.common import reference
from frugal_core import Bayes, Order, Run, Strategy, Trace, load_traces, replay
from frugal_core.anchors.evaluation.agreement import pool
from frugal_core.anchors.evaluation.comparison import Bench, twins_of
from frugal_core.anchors.evaluation.simulation import Process, simulate_trace
from frugal_core.anchors.strategies import resolve
from frugal_core.anchors.target import SHIFT

PROCESSES: tuple[Process, ...] = ("fitted", "drift", "plateaus", "waves")
CONFIDENT, COMES_BACK = 0.8, 0.15
_FIRST_SEED = 30_000  # The kinds of curve were chosen on seeds under 400.


def stated_and_true(strategy: str, process: Process, count: int) -> pd.DataFrame:
    traces = (simulate_trace(_FIRST_SEED + seed, 20 + seed % 130, process) for seed in range(count))
    return pd.concat(
        pd.DataFrame(
            {
                "stated": replay(trace, strategy, target=SHIFT).real_probability,
                "true": SHIFT.shifts(np.array([chunk.true_rate for chunk in trace.chunks])),
            }
        )
        for trace in traces
    )


def by_fifth(chunks: pd.DataFrame) -> pd.DataFrame:
    fifths = chunks.groupby(np.digitize(chunks["stated"], [0.2, 0.4, 0.6, 0.8]))
    return fifths.agg(stated=("stated", "mean"), true=("true", "mean"), chunks=("true", "size"))


def coming_back(runs: Iterable[Run], replicates: Sequence[Trace]) -> list[bool]:
    """For each confident anchor, whether the independent rollouts change the same way by `COMES_BACK` or more."""
    back = list[bool]()
    for run, replicate in zip(runs, replicates, strict=True):
        again = replay(replicate, "paper", target=SHIFT).change * np.sign(run.change)
        back += (again[run.real_probability >= CONFIDENT] >= COMES_BACK - 1e-9).tolist()
    return back


def calibration() -> None:
    def show(name: str, chunks: pd.DataFrame) -> None:
        fifths = by_fifth(chunks).to_numpy()
        print(name, *(f"| {stated:.2f} → {true:.2f} ({number:.0f})" for stated, true, number in fifths), flush=True)

    for name, count in {"paper": 1000, "hybrid": 1000, "bayes": 500}.items():
        each = {process: stated_and_true(name, process, count) for process in PROCESSES}
        show(f"{name}, all", pd.concat(each.values()))
        for process, chunks in each.items():
            show(f"  {process}", chunks)


def replication() -> None:
    draws, others = (load_traces(reference() / "forks" / f"{name}.parquet") for name in ("draws", "replicate"))
    benches = [Bench(draws, SHIFT, Order(seed=seed, shuffle=True), others) for seed in range(5)]
    plans: dict[str, Strategy | str] = {
        f"bayes, {aim}, effort {effort}": Bayes().but(aim=aim, effort=effort)
        for aim in ("agreement", "real")
        for effort in (4, 5, 6)
    }
    for name, plan in {"paper": "paper", "hybrid": "hybrid", "sparse": "sparse", **plans}.items():
        results = [bench.run(resolve(plan)) for bench in benches]
        total = pool(result.total for result in results)
        back = [each for result in results for each in coming_back(result.runs, twins_of(draws, others))]
        print(
            f"{name}: {total.samples / total.full_samples:.1%} of the rollouts, F1 {total.f1:.3f}; "
            f"{np.mean(back):.1%} of {len(back) / len(benches):.1f} confident anchors come back",
            flush=True,
        )


if __name__ == "__main__":
    replication()
    calibration()
