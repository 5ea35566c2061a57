"""What a live run is likely to cost, before any rollout is drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from frugal_core.anchors.evaluation.simulation import simulate_trace
from frugal_core.anchors.evaluation.timing import rounds_time
from frugal_core.anchors.live.pace import Pace
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import Bayes
from frugal_core.backends.money import Prices
from frugal_core.common.arrays import Floats
from frugal_core.common.thinking import COMMON
from frugal_core.rollouts.limits import FIRST_STRETCH, FIRST_THINKING_STRETCH
from frugal_core.rollouts.stretches import next_stretch
from frugal_core.scoring.judge import RULING_TOKENS
from frugal_core.traces.trace import CHARACTERS_PER_TOKEN, rest_tokens

_SIMULATIONS = 5  # In all, however large the batch: the model stands idle meanwhile.
_RUBRIC_CHARACTERS = 400  # With the rest of the judge's prompt.
_WORTH_SUGGESTING = 0.75  # Of the time.


class Shape(NamedTuple):
    """All that an estimate knows of a trace."""

    question: str  # With its scenario.
    chunks: Sequence[str]
    judged: bool = False

    @classmethod
    def of(cls, given: TraceInput, chunks: Sequence[str]) -> "Shape":
        return cls(
            f"{given.scenario.transcript(given.question)}\n\n{given.instruction}", chunks, given.outcome.kind == "judge"
        )

    @property
    def first_stretch(self) -> int:
        """An estimate opens no model, so it tells from the trace whether that thinks."""
        return FIRST_THINKING_STRETCH if COMMON.is_in("".join(self.chunks)) else FIRST_STRETCH

    def ruling_cost(self, prices: Prices) -> float:
        """As if the judge read the whole reply, and didn't think first."""
        characters = len(self.question) + sum(map(len, self.chunks)) + _RUBRIC_CHARACTERS
        return prices.of_judge.of(characters / CHARACTERS_PER_TOKEN, RULING_TOKENS) if self.judged else 0.0


class Cost(NamedTuple):
    plan: str
    rollouts: int
    tokens: int
    rounds: int
    seconds: float
    money: float


class Costs(NamedTuple):
    strategy: Cost
    brute_force: Cost


class Widening(NamedTuple):
    """The `width` at which `bayes` would finish much sooner, and its cost then."""

    width: int
    cost: Cost


@dataclass(frozen=True)
class CostEstimate:
    traces: tuple[Costs, ...]  # Each as if it ran alone.
    total: Costs  # Side by side, sharing the slots.
    pace: Pace
    widening: Widening | None


def estimate(shapes: Sequence[Shape], setup: Setup, pace: Pace) -> CostEstimate:
    """The strategy on simulated traces of these shapes, beside brute force. Stored rollouts count too."""
    pricing = _Pricing(pace, setup.prices, is_limited=bool(setup.sampling.max_tokens))
    planned = pricing.of_strategy(shapes, setup)
    full = [pricing.cost("brute force", s, [np.full((1, len(s.chunks)), float(setup.rollouts))]) for s in shapes]
    total = Costs(pricing.total(planned), pricing.total(full))
    traces = tuple(Costs(*pair) for pair in zip(planned, full, strict=True))
    return CostEstimate(traces, total, pace, _widening(shapes, setup, pricing, total.strategy))


def _widening(shapes: Sequence[Shape], setup: Setup, pricing: "_Pricing", usual: Cost) -> Widening | None:
    enough = _WORTH_SUGGESTING * usual.seconds
    if not isinstance(setup.strategy, Bayes) or setup.strategy.width or pricing.with_full_slots(usual.tokens) > enough:
        return None
    width = max(1, pricing.pace.slots // len(shapes))
    wide = pricing.total(pricing.of_strategy(shapes, replace(setup, strategy=setup.strategy.but(width=width))))
    return Widening(width, wide) if wide.seconds <= enough else None


@dataclass(frozen=True)
class _Pricing:
    pace: Pace
    prices: Prices
    is_limited: bool  # Whether a reply has a limit on tokens, and so is written in one request.

    def of_strategy(self, shapes: Sequence[Shape], setup: Setup) -> list[Cost]:
        runs = dict(_simulated_runs(shapes, setup))
        return [self.cost(setup.strategy.name, shape, runs[place]) for place, shape in enumerate(shapes)]

    def cost(self, plan: str, shape: Shape, runs: Sequence[Floats]) -> Cost:
        """The mean over runs, each given as its rollouts by round and chunk."""
        lengths = rest_tokens(shape.chunks)
        prompts = len(shape.question) / CHARACTERS_PER_TOKEN + lengths[0] - lengths
        prompts = prompts + (0 if self.is_limited else _sent_again(prompts, lengths, shape.first_stretch))
        rollouts = np.mean([rounds.sum(0) for rounds in runs], 0)
        tokens = float(rollouts @ lengths)
        return Cost(
            plan=plan,
            rollouts=round(rollouts.sum()),
            tokens=round(tokens),
            rounds=round(fmean(len(rounds) for rounds in runs)),
            seconds=fmean(rounds_time(rounds, rounds * lengths, self.pace.slots) for rounds in runs) / self.pace.speed,
            money=float(self.prices.of(rollouts @ prompts, tokens) + rollouts.sum() * shape.ruling_cost(self.prices)),
        )

    def total(self, costs: Sequence[Cost]) -> Cost:
        """A batch lasts as long as its slowest trace, or as it takes the slots to write it all."""
        tokens = sum(cost.tokens for cost in costs)
        return Cost(
            plan=costs[0].plan,
            rollouts=sum(cost.rollouts for cost in costs),
            tokens=tokens,
            rounds=max(cost.rounds for cost in costs),
            seconds=max(self.with_full_slots(tokens), *(cost.seconds for cost in costs)),
            money=sum(cost.money for cost in costs),
        )

    def with_full_slots(self, tokens: int) -> float:
        return tokens / self.pace.slots / self.pace.speed


def _sent_again(prompts: Floats, lengths: Floats, first: int) -> Floats:
    """The prompt tokens that a rollout's later stretches add, after a first stretch of so many tokens."""
    again, written = np.zeros(len(lengths)), first
    while written < lengths.max():
        again += np.where(lengths > written, prompts + written, 0)
        written += next_stretch(written, first)
    return again


def _simulated_runs(shapes: Sequence[Shape], setup: Setup) -> Iterator[tuple[int, list[Floats]]]:
    """For each shape by its place, some runs. Traces of similar length share theirs."""
    by_length = np.argsort([len(shape.chunks) for shape in shapes], kind="stable")
    groups = np.array_split(by_length, min(len(shapes), _SIMULATIONS))
    for group, seeds in zip(groups, np.array_split(np.arange(_SIMULATIONS), len(groups)), strict=True):
        runs = [_simulated_run(shapes[group[len(group) // 2]], setup, seed) for seed in seeds.tolist()]
        for place in group.tolist():
            yield place, [_fitted(rounds, shapes[place], setup) for rounds in runs]


def _simulated_run(shape: Shape, setup: Setup, seed: int) -> Floats:
    simulated = simulate_trace(seed, len(shape.chunks), rollouts=setup.rollouts)
    chunks = tuple(replace(chunk, text=text) for chunk, text in zip(simulated.chunks, shape.chunks, strict=True))
    run = replay(replace(simulated, all_chunks=chunks), setup.strategy, target=setup.target, budget=setup.budget)
    return np.array([draws.scored for draws in run.rounds], float).reshape(-1, len(chunks))


def _fitted(rounds: Floats, shape: Shape, setup: Setup) -> Floats:
    """A run on a trace of one length, stretched to another and kept within the budget."""
    size, budget = len(shape.chunks), setup.budget
    stretched = rounds[:, np.arange(size) * rounds.shape[1] // size]
    spent = ((budget.rollouts, stretched.sum()), (budget.tokens, stretched.sum(0) @ rest_tokens(shape.chunks)))
    return stretched * min((limit / used for limit, used in spent if 0 < limit < used), default=1.0)
