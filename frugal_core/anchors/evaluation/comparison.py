"""Strategies replayed over many traces and scored against brute force."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from frugal_core.anchors.budget import UNLIMITED, Budget
from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.evaluation.agreement import Score, pool, score
from frugal_core.anchors.replay_sampler import RECORDED, Order, OrderedRollouts, ReplaySampler
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import run_strategy
from frugal_core.anchors.strategies import STRATEGIES, Paper, Strategy, resolve
from frugal_core.anchors.target import LABEL, Target
from frugal_core.common.errors import FrugalError
from frugal_core.traces.trace import Trace


@dataclass(frozen=True)
class Result:
    """One strategy's runs and scores, a trace each."""

    strategy: Strategy
    runs: tuple[Run, ...]
    scores: tuple[Score, ...]

    @property
    def total(self) -> Score:
        return pool(self.scores)


class Bench:
    """Traces in one order with their brute-force runs, ready to try any number of strategies on."""

    def __init__(self, traces: Iterable[Trace], target: Target = LABEL, order: Order = RECORDED) -> None:
        self.traces = tuple(traces)
        if not self.traces:
            raise FrugalError("There are no traces to compare on.")
        if partial := [trace.id for trace in self.traces if not trace.complete]:
            raise FrugalError(f"{partial[0]} has no brute-force run to score against. Finish it with `paper` first.")
        self.target = target
        self._ordered = [OrderedRollouts(trace, order) for trace in self.traces]
        self.full = [run_strategy(Paper(), ReplaySampler(rollouts), target) for rollouts in self._ordered]

    def run(self, strategy: Strategy, budget: Budget = UNLIMITED) -> Result:
        runs = tuple(run_strategy(strategy, ReplaySampler(rollouts), self.target, budget) for rollouts in self._ordered)
        scores = (score(run, full, t.terms.positive) for run, full, t in zip(runs, self.full, self.traces, strict=True))
        return Result(strategy, runs, tuple(scores))


@dataclass(frozen=True)
class Comparison:
    traces: tuple[Trace, ...]
    target: Target
    order: Order
    budget: Budget
    results: tuple[Result, ...]

    def table(self) -> pd.DataFrame:
        """A row a strategy, with chunks pooled over traces. Undefined scores are NaN."""
        rows = [{"strategy": result.strategy.name, **result.total.summary()} for result in self.results]
        return pd.DataFrame(rows).astype(dict.fromkeys(("recall", "precision", "f1"), float))

    def chunks(self) -> pd.DataFrame:
        """A row for each chunk and strategy."""
        pairs = (pair for result in self.results for pair in zip(self.traces, result.runs, strict=True))
        return pd.concat([chunk_table(trace, run) for trace, run in pairs], ignore_index=True)


def compare(
    traces: Iterable[Trace],
    strategies: Sequence[Strategy | str] | None = None,
    *,
    target: Target = LABEL,
    budget: Budget = UNLIMITED,
    order: Order = RECORDED,
) -> Comparison:
    """Replay strategies, by default all, on every trace."""
    chosen = [resolve(strategy) for strategy in strategies or STRATEGIES]
    bench = Bench(traces, target, order)
    return Comparison(bench.traces, target, order, budget, tuple(bench.run(strategy, budget) for strategy in chosen))
