"""A posterior over the shares of all answers, made of the yes-or-no curves of `bayes` by breaking a stick.

The first curve is the share of rollouts that don't give the leading answer. The second is the share of those that
don't give the next, and so on. Given the counts, the curves are independent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from frugal_core.anchors.bayes.posterior import Posterior, log_peak
from frugal_core.anchors.bayes.prior import EDGES, NOISE, SHARES, STATES, Prior
from frugal_core.anchors.shares.counts import COMMON, total_variation
from frugal_core.common.arrays import Floats, Ints

_REACH = 5  # Chunks further apart than this are taken to say nothing about each other.
_SETTLED = 0.02  # An error under this is worth little more to remove, however small it is.
_SAMPLES = 400
_ORDERS, _UNLIKELY = 5, 0.02


@dataclass(frozen=True)
class StickPriors:
    """The priors of the curves: one for the leading answer, and one for all the others."""

    leading: Prior  # For the answer that the trace heads for.
    other: Prior


# `python -m benchmarks.answers --fit` fits these, on half of the traces that it reports on.
FITTED = StickPriors(
    leading=Prior(
        drift_width=0.00874,
        move_width=0.0509,
        jump_width=0.477,
        move_odds=0.426,
        jump_odds=0.0337,
        brevity=1.08,
        openness=1.21,
        pull=0.0966,
        end_pull=1.66,
    ),
    other=Prior(
        drift_width=0.00998,
        move_width=0.093,
        jump_width=0.703,
        move_odds=0.329,
        jump_odds=0.0317,
        brevity=0.892,
        openness=0.895,
        pull=0.0907,
        end_pull=0,
    ),
)


class StickBreaking:
    """The posterior over the answers' shares, for one order in which they are broken off the stick.

    `counts` is by chunk and answer, the commonest first. Results are in that order too.
    `first` says which answer is broken off first: 0 is the leading one, 1 the commonest of the others, and so on.
    """

    def __init__(self, counts: Ints, priors: StickPriors = FITTED, first: int = 0) -> None:
        self._counts, self._order = counts, _to_front(_leading_first(counts), first)
        common, rare = counts[:, self._order[:COMMON]], counts[:, self._order[COMMON:]]
        # A last piece holds the rare answers. A lone answer gets an empty one, or it could never be in doubt.
        has_rest = rare.shape[1] > 0 or common.shape[1] == 1
        pieces = np.column_stack([common, rare.sum(1)]) if has_rest else common
        left = pieces[:, ::-1].cumsum(1)[:, ::-1]
        self._curves = [
            Posterior(priors.other if piece or first else priors.leading, left[:, piece + 1], left[:, piece])
            for piece in range(pieces.shape[1] - 1)
        ]
        self._passing = np.stack([curve.mean for curve in self._curves], -1)

    @property
    def log_evidence(self) -> float:
        """How well this order of breaking explains the counts, up to a constant that all orders share."""
        return sum(curve.log_evidence + log_peak(curve.differing, curve.scored) for curve in self._curves)

    @property
    def mean(self) -> Floats:
        shares = self._by_answer(_broken(self._passing), self._rare_parts)
        return np.asarray(shares / shares.sum(1, keepdims=True))

    def band(self, confidence: float) -> tuple[Floats, Floats]:
        """Each share's lower and upper end. A rare answer may be none of the rare ones together, or all."""
        rng, tail = np.random.default_rng(0), (1 - confidence) / 2
        rows = np.arange(len(self._counts))[:, None]
        drawn = np.stack([_share_in(_draw(curve.states, rows, rng), rng) for curve in self._curves], -1)
        low, high = np.quantile(_broken(drawn), [tail, 1 - tail], axis=1)
        mean = self.mean
        return np.minimum(self._by_answer(low, 0.0), mean), np.maximum(self._by_answer(high, 1.0), mean)

    def fork_probability(self, size: float) -> Floats:
        """The probability that each sentence moves the true shares by `size` or more; 0 for the last."""
        rng, rows, before, after = np.random.default_rng(0), np.arange(len(self._counts) - 1)[:, None], [], []
        for curve in self._curves:
            pairs = curve.forward[:-1, :, None] * curve.step * curve.backward[1:, None]
            cells = _draw(pairs.reshape(len(rows), STATES**2), rows, rng)
            within = rng.random(cells.shape)  # The same on both sides, since a rate that stays put doesn't move.
            before.append(np.sin(EDGES[cells // STATES] + EDGES[1] * within) ** 2)
            after.append(np.sin(EDGES[cells % STATES] + EDGES[1] * within) ** 2)
        distances = total_variation(_broken(np.stack(before, -1)), _broken(np.stack(after, -1)))
        return np.append((distances >= size).mean(1), 0)

    def expected_gain(self, draws: Ints) -> Floats:
        """By how much `draws[j]` more rollouts at chunk j are expected to lower the error, summed along the trace.

        A chunk's error is the root of its shares' summed variances, so each fall in variance counts inversely to it.
        """
        reaching = np.cumprod(np.insert(self._passing[:, :-1], 0, 1, axis=1), axis=1).T  # By curve and chunk.
        deviations = [SHARES - curve.mean[:, None] for curve in self._curves]
        variances = np.array([(c.states * d**2).sum(1) for c, d in zip(self._curves, deviations, strict=True)])
        weights = reaching**2 / (np.sqrt((reaching**2 * variances).sum(0)) + _SETTLED)
        gain = np.zeros(len(draws))
        for k, curve in enumerate(self._curves):
            explained, spread = np.zeros(len(draws)), curve.states * deviations[k]
            for distance, influence in enumerate(curve.influences(_REACH, ahead=True)):
                pairs = len(influence)
                squared = np.einsum("ij,ij->i", spread[:pairs], influence) ** 2
                explained[:pairs] += weights[k, distance:] * squared
                if distance:
                    explained[distance:] += weights[k, :pairs] * squared
            gain += explained / (variances[k] + curve.states @ NOISE / (np.maximum(draws, 1) * reaching[k]))
        return gain

    @property
    def _rare_parts(self) -> Floats:
        """How the last piece is divided among the rare answers: by where along the trace they were given."""
        rare = self._counts[:, self._order[COMMON:]].astype(float)
        nearby = gaussian_filter1d(rare, 2, axis=0) + 1e-3 * rare.mean(0)
        return np.asarray(nearby / nearby.sum(1, keepdims=True))

    def _by_answer(self, pieces: Floats, rare_parts: Floats | float) -> Floats:
        shares, common = np.zeros(self._counts.shape), self._order[:COMMON]
        shares[:, common] = pieces[:, : len(common)]
        shares[:, self._order[COMMON:]] = pieces[:, -1:] * rare_parts
        return shares


def weighed(counts: Ints, priors: StickPriors = FITTED) -> tuple[Floats, list[StickBreaking]]:
    """Orders of breaking, with their probabilities. A jump in one answer alone is best explained with that first."""
    orders = [StickBreaking(counts, priors, first) for first in range(min(counts.shape[1], _ORDERS))]
    weights = softmax([sticks.log_evidence for sticks in orders])
    likely = np.flatnonzero(weights >= _UNLIKELY)
    return weights[likely] / weights[likely].sum(), [orders[place] for place in likely]


def _leading_first(counts: Ints) -> Ints:
    """The answers' columns: first that which is commonest towards the end, then the others as they are."""
    lateness = np.linspace(0, 1, len(counts)) ** 4 + 1e-3
    leading = int((lateness @ (counts / np.maximum(counts.sum(1, keepdims=True), 1))).argmax())
    return _to_front(np.arange(counts.shape[1]), leading)


def _to_front(order: Ints, place: int) -> Ints:
    return np.insert(np.delete(order, place), 0, order[place])


def _broken(passing: Floats) -> Floats:
    """The pieces of a stick, given the share of what is left that each break passes on."""
    left = np.cumprod(np.insert(passing, 0, 1, axis=-1), axis=-1)
    return -np.diff(left, append=0, axis=-1)


def _draw(weights: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """For each row, columns drawn by their weights. Evenly spaced levels, shuffled, keep the noise down."""
    totals = weights.cumsum(1)
    levels = rng.permutation((np.arange(_SAMPLES) + 0.5) / _SAMPLES)
    places = np.searchsorted((totals / totals[:, -1:] + rows).ravel(), levels + rows)
    return np.asarray(places % weights.shape[1])


def _share_in(states: Ints, rng: np.random.Generator) -> Floats:
    return np.asarray(np.sin(EDGES[states] + EDGES[1] * rng.random(states.shape)) ** 2)
