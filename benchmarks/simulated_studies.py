"""**Simulated** studies in which the true effects of two groups, `a` and `b`, are known.

Shifts are of set sizes, uniform or exponential, and they turn back at the edges. The estimator's own steps are none of
these, and they stop at the edges.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from frugal_core.common.arrays import Floats
from frugal_core.traces.trace import Chunk, Trace

SENTENCES = 30
_EDGE = 0.03


@dataclass(frozen=True)
class Place:
    """Where a sentence stands, which is all that its tag and its shift may depend on."""

    rng: np.random.Generator
    trace: int
    restlessness: float  # Its problem's, from 0.3 to 1.7.
    position: float
    rate: float

    def sometimes(self, chance: float, size: float) -> float:
        """A shift up or down, or none."""
        return size * self.rng.choice([-1, 1]) if self.rng.random() < chance else 0.0

    def tagged(self, chance_of_a: float) -> str:
        return "a" if self.rng.random() < chance_of_a else "b"


def _by_trace(place: Place) -> str:
    return "ab"[place.trace % 2]


@dataclass(frozen=True)
class Case:
    shift: Callable[[Place, str], float]
    tag: Callable[[Place], str] = lambda place: place.tagged(0.4)
    starts: tuple[float, float] | None = None  # Of even and odd traces. Otherwise from 25 to 75%.
    rollouts: tuple[int, int] = (100, 100)
    problems: int = 40
    adjust: tuple[str, ...] = ()

    def study(self, seed: int, traces: int = 40) -> list[Trace]:
        rng = np.random.default_rng(seed)
        restlessness = rng.uniform(0.3, 1.7, self.problems)
        return [self._trace(rng, number, restlessness) for number in range(traces)]

    def _trace(self, rng: np.random.Generator, number: int, restlessness: Floats) -> Trace:
        problem, chunks = number * self.problems // 40, []
        rate = self.starts[number % 2] if self.starts else rng.uniform(0.25, 0.75)
        for index in range(SENTENCES):
            place = Place(rng, number, restlessness[problem], index / SENTENCES, rate)
            outcomes, tag = (rng.random(self.rollouts[number % 2]) < rate).astype(int), self.tag(place)
            chunks.append(Chunk(index, "Simulated.", tuple(outcomes.tolist()), tags=(tag,), true_rate=rate))
            shift = self.shift(place, tag)
            rate = float(np.clip(rate + shift if _EDGE <= rate + shift <= 1 - _EDGE else rate - shift, 0, 1))
        base = int(rng.random() < place.rate)
        return Trace(str(number), "simulated", "simulator", f"Problem {problem}", base, "simulation", tuple(chunks))


def _headroom(place: Place) -> float:
    return 4 * place.rate * (1 - place.rate)


NO_DIFFERENCE = {
    "flat at 50% and at 88%": Case(lambda place, tag: 0, _by_trace, starts=(0.5, 0.88)),
    "flat, on 10 and on 100 rollouts": Case(lambda place, tag: 0, _by_trace, rollouts=(10, 100)),
    "a fifth move 20 points, on 10 and on 100 rollouts": Case(
        lambda place, tag: place.sometimes(0.2, 0.2), _by_trace, rollouts=(10, 100)
    ),
    "ten problems, some calm and some restless": Case(
        lambda place, tag: place.sometimes(0.3 * place.restlessness, place.rng.exponential(0.1)), problems=10
    ),
    "the tag marks position, adjusted": Case(
        lambda place, tag: place.sometimes(0.5 if place.position < 1 / 3 else 0.05, 0.2),
        lambda place: place.tagged(0.8 if place.position < 1 / 3 else 0.2),
        adjust=("position", "headroom"),
    ),
    "the tag marks headroom, adjusted": Case(
        lambda place, tag: place.sometimes(0.5, 0.25 * _headroom(place) ** 2),
        lambda place: place.tagged(0.05 + 0.85 * _headroom(place) ** 2),
        adjust=("position", "headroom"),
    ),
}
PLANTED = {
    "every a moves 10 points": Case(lambda place, tag: place.sometimes(tag == "a", 0.1)),
    "every a moves 5 points": Case(lambda place, tag: place.sometimes(tag == "a", 0.05)),
    "15% of a and 3% of b move 30 points": Case(lambda place, tag: place.sometimes(0.15 if tag == "a" else 0.03, 0.3)),
    "exponential sizes, with means of 8 and 2 points": Case(
        lambda place, tag: place.sometimes(1, place.rng.exponential(0.08 if tag == "a" else 0.02))
    ),
    "a third of a rise by up to 30 points, and every b falls 2": Case(
        lambda place, tag: -0.02 if tag == "b" else place.rng.uniform(0, 0.3) * (place.rng.random() < 1 / 3)
    ),
}


def true_effects(traces: Sequence[Trace]) -> dict[str, float]:
    sizes: dict[str, list[float]] = {"a": [], "b": []}
    for trace in traces:
        for chunk, size in zip(trace.chunks, np.abs(np.diff([c.true_rate or 0 for c in trace.chunks])), strict=False):
            sizes[chunk.tags[0]].append(size)
    return {name: fmean(each) for name, each in sizes.items()}
