"""The stopping rules on the published votes, and prefill difficulty on the shipped recording."""

import numpy as np

from benchmarks.common import reference
from frugal_core import Method, Stopping, load_votes
from frugal_core.branching.recorded.replay import Orders
from frugal_core.branching.stopping import RULES
from frugal_core.common.paths import SHIPPED
from frugal_core.common.statistics import auroc


def main() -> None:
    for benchmark in ("math500", "aime2024", "aime2025"):
        files = sorted((reference() / "votes").glob(f"*_{benchmark}_*"))
        orders = Orders(load_votes(*files), repeats=40 if benchmark == "math500" else 400, seed=1)
        outcomes = {rule: orders.stop(Stopping(rule=rule, max_branches=40)) for rule in RULES}
        print(benchmark, *(f"static {n} {orders.static(n).correct.mean():.2%};" for n in (1, 8)))
        for rule, outcome in outcomes.items():
            share = outcome.branches.mean() / outcomes["beta"].branches.mean()
            print(f"  {rule}: {outcome.correct.mean():.2%} at {outcome.branches.mean():.2f}, {share:.2f} of beta")
        losses = 100 * (outcomes["static"].correct - outcomes["default"].correct).reshape(len(files), -1).mean(1)
        print("  points that default loses, by model:", losses.round(2))
        beta, default = (orders.curves.query(f"rule == '{rule}'") for rule in ("beta", "default"))
        above = default["accuracy"] - np.interp(default["mean_branches"], beta["mean_branches"], beta["accuracy"])
        print("  points above beta's curve, by rung:", (100 * above).round(2).tolist())

    orders = Orders(load_votes(SHIPPED / "evaluation.json.gz"), 16)
    print(f"shipped, static 16: {orders.static(16).correct.mean():.1%}")
    for name, outcome in (("prefill", orders.prefill(Method())), ("default", orders.stop(Method()))):
        cost = float(outcome.branches.mean())
        print(f"shipped, {name}: {outcome.correct.mean():.1%} at {cost:.2f}", orders.against_static(outcome, cost))
    print("AUROC", auroc(orders.difficulties(Method()), orders.static(16).correct < 0.5))


if __name__ == "__main__":
    main()
