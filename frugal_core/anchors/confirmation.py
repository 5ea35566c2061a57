"""The size of a shift, from rollouts that had no part in finding it.

A search stops on the differences that look largest, so its own sizes are too large on average. These aren't.
"""

from itertools import repeat
from typing import NamedTuple

from frugal_core.anchors.run import Run
from frugal_core.anchors.shares.counts import same
from frugal_core.common.statistics import bounded_difference
from frugal_core.traces.trace import UNUSABLE, Chunk, Trace


class Confirmation(NamedTuple):
    """A shift as fresh rollouts measure it: after minus before, in the data's own terms, with a 95% interval."""

    change: float
    low: float
    high: float
    samples: int  # On both sides together, with those left out.


def _hits(trace: Trace, chunk: Chunk, answer: str) -> list[bool | None]:
    """Whether each fresh rollout gave the answer, or without one counts in the rate. None for those left out."""
    if not answer:
        return [None if outcome == UNUSABLE else bool(trace.terms.shown(outcome)) for outcome in chunk.fresh]
    if trace.has_answers and not chunk.fresh_answers:  # An older file, which kept only their outcomes.
        return []
    given = map(trace.answer_of, chunk.fresh, chunk.fresh_answers or repeat(""))
    return [same(answer, each, trace.answers_are_classes) if each else None for each in given]


def confirmation(trace: Trace, run: Run, position: int) -> Confirmation | None:
    """One sentence's shift by its fresh rollouts, or None unless both sides have some that could be scored.

    The interval is Newcombe's, widened to hold whatever those left out were.
    For a fork it is the change in the answer that the sentence favoured.
    """
    sides, shares = trace.chunks[position : position + 2], run.estimate.shares
    hits = [_hits(trace, chunk, shares.favoured(position) if shares else "") for chunk in sides]
    if len(hits) < 2 or not (change := bounded_difference(*hits)):
        return None
    return Confirmation(*change, samples=sum(len(chunk.fresh) for chunk in sides))
