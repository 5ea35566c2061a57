"""Chooses the constants of `bayes` by cross-validation, with a problem's traces kept in one fold.

Every trace is replayed under a prior fitted without its fold. Each fold then takes the constants that did best on
the other folds. "Best" is the largest worst margin over the aims below.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product

from benchmarks.common import published
from benchmarks.fit_prior import fit
from frugal_core import Bayes, Order, Target, Trace
from frugal_core.anchors.bayes.prior import Prior
from frugal_core.anchors.evaluation.agreement import Score, pool
from frugal_core.anchors.evaluation.comparison import Bench
from frugal_core.anchors.strategies.bayes import Tactics
from frugal_core.anchors.target import TargetKind

FOLDS = 5
SELECTION_ORDERS, REPORT_ORDERS = (10, 11, 12), (0, 1, 2, 3, 4)
AIMS = {  # Share saved and F1.
    "label": {"math": (0.93, 0.96), "strategyqa": (0.94, 0.98)},
    "shift": {"math": (0.89, 0.83), "strategyqa": (0.68, 0.83)},
}
CANDIDATES: dict[TargetKind, list[Tactics]] = {
    "label": [
        Tactics(price, shortness, 0.0, 6, 8) for price, shortness in product((0.0022, 0.0025, 0.0028), (0.1, 0.2))
    ],
    "shift": [
        Tactics(price, shortness, 1.0, *first)
        for price, shortness, first in product((0.0012, 0.0014, 0.0016), (0.4, 0.55), ((4, 3), (5, 3), (4, 2)))
    ],
}


@cache
def folds() -> list[dict[str, list[Trace]]]:
    parts: list[dict[str, list[Trace]]] = [{} for _ in range(FOLDS)]
    for name, traces in published().items():
        problems = sorted({trace.problem for trace in traces})
        for trace in traces:
            parts[problems.index(trace.problem) % FOLDS].setdefault(name, []).append(trace)
    return parts


def fit_without(fold: int) -> Prior:
    return fit([t for number, part in enumerate(folds()) if number != fold for traces in part.values() for t in traces])


def scores(
    kind: TargetKind, names: list[str], seeds: tuple[int, ...], job: tuple[int, Prior, Tactics]
) -> dict[str, Score]:
    fold, fitted, candidate = job

    class Candidate(Bayes):
        prior = fitted
        tactics = Bayes.tactics | {kind: candidate}

    def total(name: str, seed: int) -> Score:
        return Bench(folds()[fold][name], Target(kind=kind), Order(seed=seed, shuffle=True)).run(Candidate()).total

    return {name: pool(total(name, seed) for seed in seeds) for name in names}


def margin(kind: TargetKind, parts: list[dict[str, Score]]) -> float:
    """The smallest margin over an aim, as a share of the room that the aim leaves."""
    totals = {name: pool(part[name] for part in parts) for name in AIMS[kind]}
    pairs = (
        pair
        for name, aims in AIMS[kind].items()
        for pair in zip((totals[name].savings, totals[name].f1), aims, strict=True)
    )
    return min(((reached or 0) - aim) / (1 - aim) for reached, aim in pairs)


def choose(kind: TargetKind, priors: list[Prior], workers: ProcessPoolExecutor) -> None:
    jobs = [(fold, priors[fold], candidate) for candidate in CANDIDATES[kind] for fold in range(FOLDS)]
    results = list(workers.map(partial(scores, kind, list(AIMS[kind]), SELECTION_ORDERS), jobs))
    table = {candidate: results[FOLDS * i : FOLDS * (i + 1)] for i, candidate in enumerate(CANDIDATES[kind])}
    for candidate, parts in table.items():
        totals = (pool(part[name] for part in parts) for name in AIMS[kind])
        print(candidate, *(f"{total.savings:.1%} at {total.f1:.3f};" for total in totals), file=sys.stderr)

    def best(without: int | None) -> Tactics:
        return max(table, key=lambda c: margin(kind, [part for fold, part in enumerate(table[c]) if fold != without]))

    jobs = [(fold, priors[fold], best(fold)) for fold in range(FOLDS)]
    held_out = list(workers.map(partial(scores, kind, list(folds()[0]), REPORT_ORDERS), jobs))
    print(f"{kind}: on all folds, {best(None)}; {Counter(job[2] for job in jobs)[best(None)]} of {FOLDS} folds agree")
    for name in held_out[0]:
        total = pool(part[name] for part in held_out)
        print(f"  {name}, out of fold: {total.savings:.1%} saved at F1 {total.f1:.3f}", flush=True)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool_of_workers:
        fitted_priors = list(pool_of_workers.map(fit_without, range(FOLDS)))
        for target in CANDIDATES:
            choose(target, fitted_priors, pool_of_workers)
