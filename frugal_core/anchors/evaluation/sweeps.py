"""The same traces under many settings or orders."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from frugal_core.anchors.budget import UNLIMITED, Budget
from frugal_core.anchors.evaluation.comparison import Bench, Comparison
from frugal_core.anchors.strategies import Strategy
from frugal_core.common.progress import Progress, quiet
from frugal_core.common.settings import as_text


def _scores(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype(dict.fromkeys(("recall", "precision", "f1"), float))


def sweep(
    bench: Bench,
    strategy: Strategy,
    values: Mapping[str, Sequence[Any]],
    budget: Budget = UNLIMITED,
    progress: Progress = quiet,
) -> pd.DataFrame:
    """A table of the strategy's scores, with a row for every combination of the given settings' values."""
    combinations = [dict(zip(values, combination, strict=True)) for combination in product(*values.values())]
    rows = []
    for done, changes in enumerate(combinations):
        progress(done, len(combinations), f"Setting {done + 1} of {len(combinations)}")
        shown = {name: as_text(value) for name, value in changes.items()}
        rows.append({**shown, **bench.run(strategy.but(**changes), budget).total.summary()})
    return _scores(rows)


def curve(bench: Bench, strategy: Strategy, budget: Budget = UNLIMITED, progress: Progress = quiet) -> pd.DataFrame:
    """A strategy's cost-quality curve: a row for each rung of its ladder."""
    rows = []
    for done, changes in enumerate(strategy.ladder):
        progress(done, len(strategy.ladder), f"Drawing the curve of {strategy.name}")
        words = ", ".join(f"{name} {as_text(value)}" for name, value in changes.items())
        total = bench.run(strategy.but(**changes), budget).total
        rows.append({"strategy": strategy.name, "settings": words, **total.summary()})
    return _scores(rows)


def over_orders(comparison: Comparison, orders: int = 5, progress: Progress = quiet) -> pd.DataFrame:
    """The comparison again in shuffled orders: a row for each strategy and seed."""
    rows = []
    for seed in range(orders):
        progress(seed, orders, f"Order {seed + 1} of {orders}")
        order = comparison.order.but(seed=seed, shuffle=True)
        bench = Bench(comparison.traces, comparison.target, order, comparison.against)
        for result in comparison.results:
            total = bench.run(result.strategy, comparison.budget).total
            rows.append({"strategy": result.strategy.name, "seed": seed, **total.summary()})
    return _scores(rows)
