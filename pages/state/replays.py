"""Replays, comparisons and searches, cached for all visitors."""

from collections.abc import Sequence

from frugal_core.anchors.evaluation.comparison import Bench, Comparison, Result
from frugal_core.anchors.evaluation.tuning import Goal, Tuning, tune
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import Strategy
from frugal_core.common.errors import FrugalError
from frugal_core.common.progress import Progress
from frugal_core.datasets.library import DataSet
from frugal_core.traces.trace import Trace
from pages.state.choices import Conditions
from pages.state.memo import Memo

_RUNS = Memo[Run](64)
_BENCHES = Memo[Bench](6)
_RESULTS = Memo[Result](40)
_TUNINGS = Memo[Tuning](8)


def scorable(data: DataSet) -> list[Trace]:
    """The traces that have a brute-force run."""
    if traces := [entry.trace for entry in data.entries if entry.complete]:
        return traces
    raise FrugalError(f"No trace in {data.name} has a brute-force run to score against. Choose another data set.")


def replayed(data: DataSet, trace: Trace, strategy: Strategy, conditions: Conditions, rounds: int | None = None) -> Run:
    def work(progress: Progress) -> Run:
        return replay(
            trace, strategy, target=conditions.target, budget=conditions.budget, order=conditions.order, rounds=rounds
        )

    # Not keyed by `data` itself, which would keep each outdated reading of a growing store in memory.
    return _RUNS.get((data.name, data.read_at, trace.model, trace.id, strategy, conditions, rounds), work)


def bench(data: DataSet, conditions: Conditions) -> Bench:
    target, order, against = conditions.target, conditions.order, conditions.against

    def work(progress: Progress) -> Bench:
        return Bench(scorable(data), target, order, scorable(against) if against else ())

    return _BENCHES.get((data, target, order, against), work)


def compared(data: DataSet, strategies: Sequence[Strategy], conditions: Conditions) -> Comparison:
    """Each strategy is cached apart, so that a slider replays only the one that it changes."""
    ready = bench(data, conditions)

    def result(number: int, strategy: Strategy) -> Result:
        def work(progress: Progress) -> Result:
            progress(number, len(strategies), f"Replaying {strategy.name}")
            return ready.run(strategy, conditions.budget)

        return _RESULTS.get((data, conditions, strategy), work)

    results = tuple(result(number, strategy) for number, strategy in enumerate(strategies))
    return ready.comparison(results, conditions.order, conditions.budget)


def tuned(data: DataSet, strategy: Strategy, goal: Goal, conditions: Conditions) -> Tuning:
    target, budget = conditions.target, conditions.budget

    def work(progress: Progress) -> Tuning:
        return tune(scorable(data), strategy, goal, target=target, budget=budget, progress=progress)

    return _TUNINGS.get((data, strategy, goal, target, budget), work)
