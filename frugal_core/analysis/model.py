"""How often sentences take each kind of step: what is assumed of that, and what is left for the rollouts to say.

Each group has odds of its own for every kind, so no group is pulled towards another. Position, headroom and how the
trace ended tilt those odds, alike for all groups.

Since the rate before a sentence is uncertain too, the unit is a *cell*: a sentence, and a band that its rate may be in.
The constants were chosen on other simulated studies than those that `benchmarks.findings_coverage` reports.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import log_softmax, softmax

from frugal_core.analysis.steps import BANDS, HEADROOMS, KINDS, SHIFTS
from frugal_core.analysis.walks import Walked, Walks
from frugal_core.common.arrays import Flags, Floats, Ints, Singles

_MOVES = SHIFTS != 0
_LENGTHS = np.abs(SHIFTS) / SHIFTS[1]  # As multiples of the shortest step.

# Each group counts as having these few sentences more of each kind. They keep a kind that the rollouts neither show nor
# rule out from being taken as impossible, and so they widen the intervals where the rollouts can't tell.
_IMAGINED = np.where(_MOVES, 0.2 / np.maximum(_LENGTHS, 1), 0.5)
_FIRST_GUESS = softmax(-2.5 * np.log1p(_LENGTHS))

# Position and headroom tilt the odds of any step, and of a long one. How the trace ended tilts those of one upwards.
# Nothing lets a rate be drawn back to where it was, since rollouts can't tell such a tremor from their own noise.
_TILTS = np.stack([_MOVES, _MOVES * np.log(np.maximum(_LENGTHS, 1) / 4)], 1)
_STRETCHES, _LEVELS = 40, int(HEADROOMS.max()) + 1

# Loose tilts would follow noise, which blurs the groups' odds.
_POSITION_FIRMNESS, _HEADROOM_FIRMNESS, _LONG_FIRMNESS = 50, 3, 3
_LEEWAY = 25  # The variance of a tilt that follows a group's share.

_IMAGINED_STARTS, _START_ROUNDS = 4, 10  # Traces that are taken to begin anywhere, and rounds of EM.
_PASSAGE = 10  # Sentences. With few rollouts, those this close share the blame for one shift.


def indicators(codes: NDArray[np.integer], width: int | None = None) -> sparse.csr_array:
    """A row for each code, with a 1 in that column."""
    shape = (len(codes), int(codes.max()) + 1 if width is None else width)
    return sparse.csr_array((np.ones(len(codes), np.float32), codes, np.arange(len(codes) + 1)), shape)


def _row_precision(sentences: Floats, firmness: float) -> Floats:
    """The prior precision of a row of tilts that keep near their neighbours. `sentences` are by stratum and group.

    They are free to follow the groups' shares, or they would leave some of a control's effect to the groups.
    """
    size, totals = len(sentences), sentences.sum(1, keepdims=True)
    shares = (sentences - totals * sentences.sum(0) / totals.sum()) / (totals + 1)
    differences = np.diff(np.eye(size), axis=0)
    smooth = np.linalg.inv(firmness * (0.005 * np.eye(size) + differences.T @ differences))
    precision = np.linalg.inv(smooth + _LEEWAY * shares @ shares.T)
    return np.asarray(np.kron(precision, np.diag([1, _LONG_FIRMNESS])), float)


@dataclass(frozen=True, eq=False)
class Model:
    """The model of the steps that a study's sentences take, for one way of grouping them."""

    walks: Walks
    positions: Floats  # By sentence, from 0 to 1.
    bases: Ints  # By sentence.
    members: sparse.csr_array  # By cell and group. A cell may be in several groups, or in none.

    @property
    def fingerprint(self) -> str:
        walks, terms = self.walks, self.terms
        facts = (walks.successes, walks.scored, walks.places, terms.indptr, terms.indices)
        return hashlib.sha256(b"".join(each.tobytes() for each in facts)).hexdigest()

    @cached_property
    def terms(self) -> sparse.csr_array:
        """By cell: its share in each group and among the rest, then its stretch, headroom and trace's ending."""
        memberships = self.members.sum(1)[:, None]
        stretches = (self.positions * _STRETCHES).astype(int)
        parts = [
            self.members.multiply(1 / np.maximum(memberships, 1)),
            sparse.csr_array(memberships == 0),
            indicators(stretches.repeat(BANDS), _STRETCHES),
            indicators(np.tile(HEADROOMS, len(stretches))),
            indicators(self.bases.repeat(BANDS), 2),
        ]
        return sparse.hstack(parts, "csr", np.float32)

    @property
    def _groups(self) -> int:
        return int(self.members.shape[1]) + 1

    @cached_property
    def _guessed(self) -> Walked:
        return self.walks.given(np.broadcast_to(_FIRST_GUESS.astype(np.float32), (len(self.positions), BANDS, KINDS)))

    @cached_property
    def starts(self) -> Singles:
        """By trace, the chances of its first rate, going by where the other traces begin.

        If all were equally likely, traces that begin alike would seem to have been drawn together by their steps.
        """
        own = self._guessed.starts
        chances = np.ones_like(own)
        for _ in range(_START_ROUNDS):
            found = own * chances / (own * chances).sum(1, keepdims=True)
            chances = (found.sum(0) - found + _IMAGINED_STARTS / own.shape[1]) / (len(own) - 1 + _IMAGINED_STARTS)
        return chances

    @cached_property
    def _spread(self) -> Floats:
        """About how many sentences there are, by tilting term and group."""
        weights = self.terms[:, : self._groups].multiply(self._guessed.presence.reshape(-1, 1))
        return np.asarray((self.terms[:, self._groups :].T @ weights).toarray(), float)

    @cached_property
    def basis(self) -> sparse.csr_array:
        """The matrix that takes the parameters to each term's log odds of each kind.

        A group's own parameters are the odds at its average cell, or tilts could undo what is assumed of them.
        """
        endings = np.append(-np.sign(SHIFTS), np.sign(SHIFTS))[:, None]
        tilts = sparse.block_diag([sparse.kron(sparse.eye_array(_STRETCHES + _LEVELS), _TILTS), endings])
        averages = self._spread.T / (self._spread[-2:].sum(0)[:, None] + 1e-6)
        centring = -sparse.kron(averages, sparse.eye_array(KINDS), "csr") @ tilts
        return sparse.block_array([[sparse.eye_array(self._groups * KINDS), centring], [None, tilts]], format="csr")

    @cached_property
    def _tilt_precision(self) -> Floats:
        stretches, levels, _ = np.split(self._spread, [_STRETCHES, _STRETCHES + _LEVELS])
        rows = _row_precision(stretches, _POSITION_FIRMNESS), _row_precision(levels, _HEADROOM_FIRMNESS)
        return np.asarray(block_diag(*rows, np.eye(1)))

    @property
    def first_guess(self) -> Floats:
        return np.append(np.tile(np.log(_FIRST_GUESS), self._groups), np.zeros(len(self._tilt_precision)))

    def log_prior(self, parameters: Floats) -> tuple[float, Floats]:
        """The log prior density of the parameters, up to a constant, and its gradient."""
        own, tilts = np.split(parameters, [self._groups * KINDS])
        logs, pull = log_softmax(own.reshape(-1, KINDS), 1), self._tilt_precision @ tilts
        gradient = np.append(_IMAGINED - _IMAGINED.sum() * np.exp(logs), -pull)
        return float((logs @ _IMAGINED).sum() - tilts @ pull / 2), gradient

    @cached_property
    def assumptions(self) -> sparse.csr_array:
        """A square root of the prior's precision."""
        own = sparse.diags_array(np.tile(np.sqrt(_IMAGINED), self._groups))
        return sparse.csr_array(sparse.block_diag([own, sparse.csr_array(np.linalg.cholesky(self._tilt_precision).T)]))

    @property
    def passage_starts(self) -> Flags:
        return np.asarray(self.walks.places % _PASSAGE == 0)

    @cached_property
    def passages(self) -> sparse.csr_array:
        """Which passage each cell is in, as indicators. Different passages count as independent evidence."""
        return indicators((self.passage_starts.cumsum() - 1).repeat(BANDS))

    @cached_property
    def by_passage(self) -> "Derivatives":
        return Derivatives(self, self.passages)


class Derivatives:
    """Turns derivatives by each cell's log odds into those by the parameters, summed over some sets of cells."""

    def __init__(self, model: Model, sets: sparse.csr_array) -> None:
        members, width = sets.tocoo(), model.terms.shape[1]
        terms = model.terms[members.row].tocoo()
        pairs, pair = np.unique(members.col[terms.row].astype(np.int64) * width + terms.col, return_inverse=True)
        self._sums = sparse.csr_array(
            (members.data[terms.row] * terms.data, (pair, members.row[terms.row])), (len(pairs), sets.shape[0])
        )
        self._layout = pairs % width, np.searchsorted(pairs // width, np.arange(sets.shape[1] + 1))
        self._shape, self._basis = (sets.shape[1], width * KINDS), model.basis

    def of(self, by_cell: Singles) -> sparse.csr_array:
        sums = self._sums @ by_cell.reshape(-1, KINDS)
        return sparse.csr_array(sparse.bsr_array((sums[:, None], *self._layout), self._shape).tocsr() @ self._basis)
