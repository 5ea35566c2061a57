"""How well a run agrees with brute force, and what it saved."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from frugal_core.anchors.evaluation.timing import run_time
from frugal_core.anchors.labels import decisive_label
from frugal_core.anchors.run import Run
from frugal_core.anchors.target import Target
from frugal_core.common.arrays import Flags, Ints
from frugal_core.traces.terms import Label
from frugal_core.traces.trace import Trace


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Score:
    """A run's cost and agreement with brute force, as counts that add up across traces. An undefined share is None."""

    chunks: int = 0
    samples: int = 0
    full_samples: int = 0
    tokens: int = 0
    full_tokens: int = 0
    hits: int = 0
    false_alarms: int = 0
    misses: int = 0
    agreed: int = 0
    time: float = 0.0  # As `timing` models it.
    full_time: float = 0.0
    compared: int = 0  # Chunks whose shares of answers were compared,
    variation: float = 0.0  # and their total variations added up.

    @property
    def savings(self) -> float | None:
        return _share(self.full_samples - self.samples, self.full_samples)

    @property
    def token_savings(self) -> float | None:
        return _share(self.full_tokens - self.tokens, self.full_tokens)

    @property
    def speedup(self) -> float | None:
        """How many times sooner the run ends than brute force, a trace at a time on a server of `REFERENCE_SLOTS`."""
        return _share(self.full_time, self.time)

    @property
    def recall(self) -> float | None:
        return _share(self.hits, self.hits + self.misses)

    @property
    def precision(self) -> float | None:
        return _share(self.hits, self.hits + self.false_alarms)

    @property
    def f1(self) -> float | None:
        return _share(2 * self.hits, 2 * self.hits + self.false_alarms + self.misses)

    @property
    def agreement(self) -> float | None:
        return _share(self.agreed, self.chunks)

    @property
    def total_variation(self) -> float | None:
        """The mean distance from brute force's shares of answers. Only the `answers` target has one."""
        return _share(self.variation, self.compared)

    @property
    def overlap(self) -> float | None:
        """One minus `total_variation`, which makes it a quality that is better the higher it is."""
        return _share(self.compared - self.variation, self.compared)

    def summary(self) -> dict[str, float | None]:
        names = ("samples", "savings", "tokens", "token_savings", "recall", "precision", "f1", "agreement", "speedup")
        more = ("total_variation", "overlap") if self.compared else ()
        return {name: getattr(self, name) for name in (*names, *more)}


def pool(scores: Iterable[Score]) -> Score:
    return Score(*(sum(column) for column in zip(*map(astuple, scores), strict=True)))


def chunk_classes(run: Run) -> Ints:
    """Each chunk's class under the run's target: its label, or whether it is a shift."""
    return run.estimate.label if run.target.kind == "label" else run.estimate.shift.astype(np.int64)


def has_positives(trace: Trace, target: Target) -> bool:
    """Whether recall and F1 can count anything in a trace. An incorrect one can't have an IMPORTANT sentence."""
    return target.kind != "label" or decisive_label(trace.base) == trace.terms.positive


def positives(run: Run, positive: Label) -> Flags:
    return np.equal(run.estimate.label, positive) if run.target.kind == "label" else run.estimate.shift


def score(run: Run, full: Run, positive: Label, reference: Run | None = None) -> Score:
    """The run's score: its cost against `full`, and its quality against that or a `reference` of other rollouts."""
    reference = reference or full
    found, wanted = positives(run, positive), positives(reference, positive)
    shares, true_shares = run.estimate.shares, reference.estimate.shares
    distances = shares.distance_to(true_shares) if shares and true_shares else np.zeros(0)
    return Score(
        chunks=len(found),
        samples=run.samples,
        full_samples=full.samples,
        tokens=run.tokens,
        full_tokens=full.tokens,
        hits=int((found & wanted).sum()),
        false_alarms=int((found & ~wanted).sum()),
        misses=int((~found & wanted).sum()),
        time=run_time(run),
        full_time=run_time(full),
        agreed=int((chunk_classes(run) == chunk_classes(reference)).sum()),
        compared=len(distances),
        variation=float(distances.sum()),
    )
