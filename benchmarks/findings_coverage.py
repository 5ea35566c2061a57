"""Whether findings can be trusted, over many **simulated** studies a case. It takes about two hours of one core.

`python -m benchmarks.findings_coverage 20` runs 20 studies a case in place of 100.
"""

import sys
from collections.abc import Iterable

import pandas as pd

from benchmarks.common import empty_home
from benchmarks.simulated_studies import NO_DIFFERENCE, PLANTED, Case, true_effects
from frugal_core import Bayes
from frugal_core.analysis.evidence import Evidence
from frugal_core.analysis.groups import find
from frugal_core.analysis.sentences import Sentences

FIRST_SEED = 20  # Lower ones, and those from 1,000 on, served to choose the method's constants.
EVIDENCE = {"brute force": Evidence(), "bayes": Evidence(Bayes())}


def result(case: Case, sentences: Sentences) -> dict[str, float]:
    """In points, and as 0 or 1."""
    found, truth = find(sentences, between=("a", "b"), adjust=case.adjust), true_effects(sentences.traces)
    difference, groups = found.difference, found.plain.groups if found.plain else found.groups
    assert difference
    true = truth["a"] - truth["b"] if case in PLANTED.values() else 0
    return {
        "rollouts": sentences.table["rollouts"].mean(),
        "true": 100 * true,
        "estimate": 100 * difference.value,
        "clear": difference.clear,
        "covered": _holds(difference.low, true, difference.high),
        "groups covered": sum(_holds(group.low, truth[group.name], group.high) for group in groups) / len(groups),
        "a direction clear": any(group.change_clear for group in groups),
        "plain clear": bool(found.plain and found.plain.difference and found.plain.difference.clear),
    }


def _holds(low: float | None, value: float, high: float | None) -> bool:
    return low is not None and high is not None and low <= value <= high


def summary(results: Iterable[dict[str, float]]) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in pd.DataFrame(results).mean().items())


def main(studies: int = 100) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + studies)
    for name, case in (NO_DIFFERENCE | PLANTED).items():
        for how, evidence in EVIDENCE.items():
            with empty_home():
                results = [result(case, Sentences.of(case.study(seed), evidence)) for seed in seeds]
            print(f"{name}; {how}: {summary(results)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
