"""Every strategy's defaults on the published traces, as the mean of five orders, and `bayes` at its rivals' cost."""

import numpy as np
import pandas as pd

from benchmarks.common import published
from frugal_core import Bayes, Order, Target
from frugal_core.anchors.evaluation.agreement import Score, pool
from frugal_core.anchors.evaluation.comparison import Bench
from frugal_core.anchors.strategies import STRATEGIES, Strategy

TARGETS = (Target(), Target(kind="shift"))


def mean_of_orders(benches: list[Bench], strategy: Strategy) -> Score:
    return pool(bench.run(strategy).total for bench in benches)


def main() -> None:
    data = published()
    benches = {
        (name, target.kind): [Bench(traces, target, Order(seed=seed, shuffle=True)) for seed in range(5)]
        for target in TARGETS
        for name, traces in data.items()
    }
    for (name, kind), orders in benches.items():
        totals = {key: mean_of_orders(orders, strategy()) for key, strategy in STRATEGIES.items() if key != "paper"}
        print(
            name,
            kind,
            *(
                f"| {key} {t.savings:.1%} F1 {t.f1:.3f} recall {t.recall:.3f} {t.speedup:.1f}×"
                for key, t in totals.items()
            ),
            flush=True,
        )

    thorough = mean_of_orders(benches["math", "label"], Bayes(threshold=0.1))
    print(f"bayes, threshold 0.1: {thorough.savings:.1%} saved at recall {thorough.recall:.3f}, F1 {thorough.f1:.3f}")
    for target in TARGETS:
        for rounds in (12, 8, 4):
            hasty = mean_of_orders(benches["math", target.kind], Bayes(rounds=rounds))
            print(f"bayes, {target.kind}, at most {rounds} rounds: {hasty.savings:.1%} saved at F1 {hasty.f1:.3f}")
    for target in TARGETS:
        rows = [
            {"strategy": key, **mean_of_orders(benches["math", target.kind], strategy().but(**rung)).summary()}
            for key, strategy in STRATEGIES.items()
            for rung in strategy.ladder
        ]
        table = pd.DataFrame(rows).sort_values("samples")
        ours, rivals = table[table["strategy"] == "bayes"], table[table["strategy"] != "bayes"]
        print(
            target.kind,
            "bayes:",
            *(f"{saved:.1%} at {f1:.3f};" for saved, f1 in zip(ours["savings"], ours["f1"], strict=True)),
        )
        lead = np.interp(rivals["samples"], ours["samples"], ours["f1"], left=np.nan) - rivals["f1"]
        print("  smallest lead in F1 at equal cost:", lead.groupby(rivals["strategy"]).min().round(4).to_dict())
        print("  rivals' rungs that are cheaper than all of ours:", int(lead.isna().sum()), flush=True)


if __name__ == "__main__":
    main()
