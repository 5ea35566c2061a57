"""Simulated traces, whose true rates are known."""

from itertools import accumulate
from typing import Literal

import numpy as np

from frugal_core.anchors.bayes.prior import EDGES, FITTED, STATES, chain
from frugal_core.common.arrays import Floats
from frugal_core.traces.trace import Chunk, Trace

Process = Literal["drift", "plateaus", "waves", "fitted"]

_FILLER = (
    ("fact_retrieval", "The model recalls a formula, \\(a^2 + b^2 = c^2\\)."),
    ("active_computation", "It works out a step, \\(\\frac{3}{4} \\cdot 12 = 9\\)."),
    ("active_computation", "It simplifies the expression."),
    ("self_checking", "It checks the last step."),
    ("result_consolidation", "It sums up what it has so far."),
)
_TURNS = (("plan_generation", "It picks a new plan."), ("uncertainty_management", "It doubts itself and backs up."))


def _roughness(rng: np.random.Generator, size: int) -> Floats:
    """A walk in log-odds with heavy-tailed steps, drawn back towards zero."""
    steps = 0.17 * rng.standard_t(3, size)
    return np.array(list(accumulate(steps.tolist(), lambda level, step: 0.93 * level + step)))


def _true_rates(rng: np.random.Generator, size: int, base: int, process: Process) -> Floats:
    """Levels with a few jumps between them, the last towards the base outcome.

    `drift` wanders between jumps as real traces do. `plateaus` is flat and `waves` swings smoothly: these two
    are unlike the prior of `bayes`, to test it on.
    """
    cuts = np.sort(rng.integers(1, max(2, int(size * 0.8)), rng.integers(2, 5)))
    levels = [rng.uniform(0.25, 0.75)]
    for _ in cuts[1:]:
        levels.append(np.clip(levels[-1] + np.sign(0.55 - levels[-1]) * rng.uniform(0.15, 0.5), 0.03, 0.97))
    levels.append(abs(base - rng.uniform(0, 0.01)))
    rates = np.array(levels)[np.searchsorted(cuts, np.arange(size), side="right")]
    wander = {
        "drift": _roughness(rng, size),
        "plateaus": np.zeros(size),
        "waves": 0.6 * np.sin(np.arange(size) / rng.uniform(4, 12) + rng.uniform(0, 6)),
    }[process]
    return np.asarray(1 / (1 + (1 - rates) / rates * np.exp(-wander)))


def _rates_from_prior(rng: np.random.Generator, size: int, base: int) -> Floats:
    """A path of the chain that was fitted to the published traces, which is rougher than the other processes."""
    links = chain(FITTED, size)
    states = [rng.choice(STATES, p=links.start)]
    for _ in range(size - 1):
        states.append(rng.choice(STATES, p=links.step[states[-1]]))
    differing: Floats = np.sin(EDGES[states] + EDGES[1] * rng.random(size)) ** 2
    return 1 - differing if base else differing


def simulate_trace(seed: int, size: int | None = None, process: Process = "drift", rollouts: int = 100) -> Trace:
    rng = np.random.default_rng(seed)
    size = size or int(rng.integers(50, 301))
    base = int(rng.random() < 0.65)
    rates = _rates_from_prior(rng, size, base) if process == "fitted" else _true_rates(rng, size, base, process)
    moves = np.append(np.abs(np.diff(rates)) > 0.12, False)
    chunks = []
    for index, (rate, moved) in enumerate(zip(rates.tolist(), moves, strict=True)):
        kinds = _TURNS if moved else _FILLER
        tag, text = kinds[rng.integers(len(kinds))]
        outcomes = tuple((rng.random(rollouts) < rate).astype(int).tolist())
        chunks.append(Chunk(index, f"(Simulated) {text}", outcomes, tags=(tag,), true_rate=rate))
    return Trace(
        id=f"simulated/{seed}",
        study="simulated",
        model="simulator",
        name=f"Simulated trace {seed}",
        base=base,
        source="simulation",
        all_chunks=tuple(chunks),
        question="A simulated trace: no model wrote these sentences.",
    )


def simulate(count: int = 12, *, seed: int = 0) -> list[Trace]:
    """Traces of 50 to 300 chunks with drift, a few jumps and 100 rollouts a chunk."""
    return [simulate_trace(seed + number) for number in range(count)]
