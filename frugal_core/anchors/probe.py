"""A strategy's whole view of a trace: what it has drawn so far, and a way to ask for more."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from frugal_core.anchors.bayes.real import Repeats
from frugal_core.anchors.budget import Budget
from frugal_core.anchors.left_out import barren
from frugal_core.anchors.run import Decision, Ending, Selection
from frugal_core.anchors.sampler import Draws, Sampler
from frugal_core.anchors.shares.counts import AnswerCounts, total_variation
from frugal_core.anchors.target import Target
from frugal_core.common.arrays import Floats, Ints


class Halt(Exception):
    """Ends a strategy's sampling early. It then concludes from what it has."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Probe:
    """A strategy's handle for drawing, which keeps the books and enforces caps and the budget. Arrays are by chunk."""

    def __init__(
        self, sampler: Sampler, target: Target, budget: Budget, before_round: Callable[["Probe"], None] = lambda _: None
    ) -> None:
        layout = sampler.layout
        self.size = len(layout.caps)
        self.indices: list[int] = layout.indices.tolist()
        self.base = layout.base
        self.costs = layout.costs
        self.target = target
        self.caps = layout.caps.copy()  # An unusable rollout lowers its chunk's cap.
        self.scored, self.successes, self.unusable, self.how = np.zeros((4, self.size), np.int64)
        self.tokens = np.zeros(self.size)
        self._repeats, self._repeat_successes = np.zeros((2, self.size), np.int64)
        self._given = [Counter[str]() for _ in range(self.size)]
        self._answers, self._rounds_counted = AnswerCounts.of(self._given, layout.answers_are_classes), 0
        self.rounds: list[Draws] = []
        self.decisions: list[Decision] = []
        self._sample, self.layout = sampler.draw, layout
        self._budget, self._before_round = budget, before_round

    @property
    def undrawn(self) -> Ints:
        """What brute force would still draw."""
        return self.caps - self.scored

    @property
    def remaining(self) -> Ints:
        """What may still be drawn: nothing where rollouts have proved useless."""
        return np.where(barren(self.scored, self.unusable), 0, self.undrawn)

    @property
    def repeats(self) -> Repeats:
        drawn, successes = self._repeats, self._repeat_successes
        return Repeats(
            drawn=drawn.copy(),
            differing=drawn - successes if self.base else successes.copy(),
            known=np.where(self.layout.listed, self.layout.listed, self.scored),
            known_repeats=self.layout.listed_repeats + drawn,
        )

    @property
    def differing(self) -> Ints:
        """Rollouts that ended unlike the base trace."""
        return self.scored - self.successes if self.base else self.successes

    @property
    def rates(self) -> Floats:
        """Shares of successes, NaN where nothing has been scored."""
        return self.successes / np.where(self.scored, self.scored, np.nan)

    @property
    def answers(self) -> AnswerCounts:
        """The counts of the answers so far. They are counted only when asked for, which under most targets is never."""
        if uncounted := self.rounds[self._rounds_counted :]:
            for draws in uncounted:
                for position, answers in draws.answers().items():
                    self._given[position].update(answers)
            self._answers = AnswerCounts.of(self._given, self.layout.answers_are_classes)
            self._rounds_counted = len(self.rounds)
        return self._answers

    def difference(self, first: int, second: int) -> float:
        """How far apart two sampled chunks are: in rate, or for the `answers` target in total variation."""
        if self.target.kind == "answers":
            counts = self.answers.counts[[first, second]]
            return float(total_variation(*(counts / counts.sum(1, keepdims=True))))
        return float(abs(self.successes[second] / self.scored[second] - self.successes[first] / self.scored[first]))

    def note(self, kind: str, positions: range | tuple[int, ...], reason: str, value: float | None = None) -> None:
        """Record a decision with its reason."""
        self.decisions.append(Decision(len(self.rounds), kind, positions, reason, value))

    def top_up(self, positions: ArrayLike, total: ArrayLike, how: Selection = Selection.CHOSEN) -> None:
        """One round that brings the chunks at `positions` up to `total` rollouts each."""
        wanted = np.zeros(self.size, np.int64)
        wanted[np.asarray(positions, np.int64)] = total
        self.draw(wanted - self.scored, how)

    def draw(self, counts: Ints, how: Selection = Selection.CHOSEN) -> None:
        """One round of `counts[i]` more rollouts at each chunk i, or as many as its cap leaves."""
        wanted = np.clip(counts, 0, self.remaining).astype(np.int64)
        while wanted.any():  # More than one pass only where the budget cuts the round.
            self._before_round(self)
            asked = self._affordable(wanted)
            if not asked.any():
                raise Halt("budget spent")
            draws = self._sample(asked)
            arrived = draws.scored + draws.unusable
            if arrived.any():
                self._record(draws, how)
            if (arrived < asked).any():
                raise Halt("stopped")
            wanted = wanted - asked

    def repeat(self, counts: Ints) -> None:
        """Replay a round that was drawn before, just as it was. No cap or budget has a say in it."""
        self._record(self._sample(counts), Selection.CHOSEN)

    def _record(self, draws: Draws, how: Selection) -> None:
        self.how[(self.scored == 0) & (draws.scored > 0)] = how
        self.scored += draws.scored
        self.successes += draws.successes
        self.unusable += draws.unusable
        self.caps -= draws.unusable
        self.tokens += draws.tokens
        self._repeats += draws.repeats
        self._repeat_successes += draws.repeat_successes
        self.rounds.append(draws)

    def _affordable(self, wanted: Ints) -> Ints:
        """The part of a round that fits the budget even if every rollout runs to its ceiling, spread evenly."""
        if not (self._budget.rollouts or self._budget.tokens):
            return wanted
        rollouts_left = (self._budget.rollouts or np.inf) - (self.scored + self.unusable).sum()
        tokens_left = (self._budget.tokens or np.inf) - self.tokens.sum()
        chunk = np.repeat(np.arange(self.size), wanted)
        turn = np.arange(len(chunk)) - np.repeat(wanted.cumsum() - wanted, wanted)
        # Golden-ratio offsets scatter the chunks of one turn, so that a cut doesn't favour the start of the trace.
        queue = chunk[np.argsort(turn + chunk * 0.6180339887 % 1)]
        fits = (np.arange(len(queue)) < rollouts_left) & (self.layout.ceilings[queue].cumsum() <= tokens_left)
        return np.bincount(queue[fits], minlength=self.size)
