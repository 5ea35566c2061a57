"""What a run concludes about the answers: by the model of the curves, or from each chunk's own rollouts."""

from dataclasses import dataclass

import numpy as np

from frugal_core.anchors.labels import TOLERANCE, shown_intervals
from frugal_core.anchors.shares.counts import AnswerCounts, merged, same, total_variation
from frugal_core.anchors.shares.stick_breaking import FITTED, StickPriors, weighed
from frugal_core.common.arrays import Flags, Floats

_NOTHING = 0.002  # No sample tells a share under this from none.


@dataclass(frozen=True, eq=False)
class Shares:
    """The answers' estimated shares with intervals, by chunk and answer. There are none until a rollout is scored."""

    drawn: AnswerCounts
    share: Floats
    low: Floats
    high: Floats

    @property
    def names(self) -> tuple[str, ...]:
        return self.drawn.names

    @property
    def distances(self) -> Floats:
        """How far writing each sentence moved the answers, as total variation; NaN for the last."""
        return np.append(total_variation(self.share[1:], self.share[:-1]), np.nan)

    def of(self, answer: str) -> Floats:
        """One answer's share, however it is spelt here."""
        return np.asarray(self.share[:, [same(answer, name, self.drawn.are_classes) for name in self.names]].sum(1))

    def favoured(self, position: int) -> str:
        """The answer whose share a sentence raised most."""
        change = self.share[min(position + 1, len(self.share) - 1)] - self.share[position]
        return self.names[change.argmax()] if self.names else ""

    def forks(self, size: float) -> Flags:
        return np.nan_to_num(self.distances) >= size - TOLERANCE

    def fork_probability(self, size: float) -> Floats:
        if not self.names:
            return np.zeros(len(self.share))
        weights, orders = weighed(self.drawn.counts)
        return np.asarray(weights @ [sticks.fork_probability(size) for sticks in orders])

    def distance_to(self, other: "Shares") -> Floats:
        """The total variation at each chunk. The two may spell an answer differently."""
        if not (self.names and other.names):
            return np.ones(len(self.share))
        spelt = merged(tuple(dict.fromkeys((*other.names, *self.names))), self.drawn.are_classes)
        columns = {name: column for column, name in enumerate(dict.fromkeys(spelt.values()))}
        sides = np.zeros((2, len(columns), len(self.share)))
        for side, shares in zip(sides, (self, other), strict=True):
            np.add.at(side, [columns[spelt[name]] for name in shares.names], shares.share.T)
        return total_variation(sides[0].T, sides[1].T)


def smoothed(drawn: AnswerCounts, confidence: float, priors: StickPriors = FITTED) -> Shares:
    if not drawn.names:
        return interpolated(drawn, confidence)
    weights, orders = weighed(drawn.counts, priors)
    share, low, high = np.tensordot(weights, [(sticks.mean, *sticks.band(confidence)) for sticks in orders], 1)
    return Shares(drawn, share, np.where(low < _NOTHING, 0, low), np.where(high > 1 - _NOTHING, 1, high))


def interpolated(drawn: AnswerCounts, confidence: float) -> Shares:
    """Raw shares with intervals where there are rollouts, and straight lines between."""
    scored = drawn.counts.sum(1)
    sampled, positions = np.flatnonzero(scored), np.arange(len(scored))
    share, low, high = np.zeros((3, *drawn.counts.shape))
    for column, (given, raw) in enumerate(zip(drawn.counts.T, drawn.shares.T, strict=True)):
        for curve, values in zip((share, low, high), (raw, *shown_intervals(given, scored, confidence)), strict=True):
            curve[:, column] = np.interp(positions, sampled, values[sampled])
    return Shares(drawn, share, low, high)
