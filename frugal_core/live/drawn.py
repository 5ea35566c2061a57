"""Which rollouts a run drew, and why. The rollouts themselves are in the store, by chunk and number."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from frugal_core.anchors.probe import Probe
from frugal_core.anchors.run import Decision
from frugal_core.common.arrays import Ints
from frugal_core.rollouts.store import Verdict
from frugal_core.traces.trace import CUT_OFF, EMPTY, FAILED, UNUSABLE

# A later run may put a finished rollout in the place of one of these.
REPLACEABLE = (FAILED, EMPTY, CUT_OFF)


class Gap(NamedTuple):
    """A rollout that the run had to leave out, whatever stands in its place now."""

    position: int
    number: int
    is_fresh: bool
    problem: str
    tokens: int

    def over(self, verdict: Verdict) -> Verdict:
        return verdict._replace(outcome=UNUSABLE, answer="", problem=self.problem, tokens=self.tokens, sentence="")


class Reason(NamedTuple):
    """A `Decision` in plain values."""

    round: int
    kind: str
    positions: tuple[int, ...]
    reason: str
    value: float | None

    @classmethod
    def of(cls, decision: Decision) -> "Reason":
        value = None if decision.value is None else float(decision.value)
        return cls(decision.round, decision.kind, tuple(map(int, decision.positions)), decision.reason, value)


@dataclass(frozen=True)
class Drawn:
    """The rollouts that a run drew, as numbers by position. They are always a chunk's first ones."""

    rounds: tuple[dict[int, int], ...] = ()
    fresh: dict[int, int] = field(default_factory=dict)  # Those drawn to confirm a shift.
    gaps: tuple[Gap, ...] = ()
    how: tuple[int, ...] = ()  # Each chunk's `Selection`.
    decisions: tuple[Reason, ...] = ()

    @classmethod
    def of(cls, probe: Probe, fresh: dict[int, int], gaps: tuple[Gap, ...]) -> "Drawn":
        rounds = tuple(by_position(draws.scored + draws.unusable) for draws in probe.rounds)
        return cls(rounds, fresh, gaps, tuple(probe.how.tolist()), tuple(map(Reason.of, probe.decisions)))

    @property
    def rollouts(self) -> int:
        return sum(sum(each.values()) for each in self.rounds)

    def counts(self, chunks: int) -> Ints:
        """The number of rollouts drawn, by round and chunk."""
        counts = np.zeros((len(self.rounds), chunks), np.int64)
        for row, each in zip(counts, self.rounds, strict=True):
            row[list(each)] = list(each.values())
        return counts


def by_position(counts: Ints) -> dict[int, int]:
    return {position: int(counts[position]) for position in np.flatnonzero(counts).tolist()}
