"""Findings on the published MATH traces: how near `bayes` comes, and which of the paper's differences survive."""

from itertools import product

from benchmarks.common import published
from frugal_core import Bayes, Order
from frugal_core.analysis.evidence import Evidence
from frugal_core.analysis.groups import Difference, find
from frugal_core.analysis.observed import CONTROLS
from frugal_core.analysis.sentences import Sentences

LARGE = 500  # Sentences.
ORDERS = 3
# Thought Anchors finds that the first kinds of sentence matter more than the second.
CLAIMS = product(
    ("uncertainty_management", "plan_generation"), ("active_computation", "fact_retrieval", "result_consolidation")
)


def described(difference: Difference | None) -> str:
    assert difference and difference.low is not None and difference.high is not None
    interval = f"{100 * difference.low:.2f} to {100 * difference.high:.2f}"
    return f"{100 * difference.value:.2f} ({interval}){', clear' * difference.clear}"


def main() -> None:
    traces = published()["math"]
    everything = Sentences.of(traces, Evidence())
    table = find(everything, adjust=CONTROLS).table().set_index("name")
    effects = table.loc[table["sentences"] >= LARGE, ["plain_effect", "plain_low", "plain_high", "effect"]]
    for seed in range(ORDERS):
        frugal = find(Sentences.of(traces, Evidence(Bayes(), order=Order(seed=seed))))
        effects[f"bayes, order {seed}"] = frugal.table().set_index("name")["effect"]
    print((100 * effects.rename(columns={"effect": "adjusted"})).round(2).to_string())
    for pair in CLAIMS:
        found = find(everything, between=pair, adjust=CONTROLS)
        assert found.plain
        print(f"{' − '.join(pair)}: {described(found.plain.difference)}; adjusted {described(found.difference)}")


if __name__ == "__main__":
    main()
