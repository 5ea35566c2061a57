"""The size of a shift, from rollouts that had no part in finding it.

A search stops on the differences that look largest, so its own sizes are too large on average. These aren't.
"""

import math
from typing import NamedTuple

from frugal_core.common.statistics import wilson
from frugal_core.traces.trace import UNUSABLE, Trace


class Confirmation(NamedTuple):
    """After the sentence minus before it, in the data's own terms, with a 95% interval."""

    change: float
    low: float
    high: float
    samples: int  # On both sides together, with those left out.


def confirmation(trace: Trace, position: int) -> Confirmation | None:
    """None unless both sides have fresh rollouts that could be scored. The interval is Newcombe's."""
    sides = trace.chunks[position : position + 2]
    scored = [[outcome for outcome in chunk.fresh if outcome != UNUSABLE] for chunk in sides]
    if len(scored) < 2 or not all(scored):
        return None
    before, after = (trace.terms.shown(sum(outcomes) / len(outcomes)) for outcomes in scored)
    (before_low, before_high), (after_low, after_high) = wilson(before, len(scored[0])), wilson(after, len(scored[1]))
    change = after - before
    return Confirmation(
        change=change,
        low=change - math.hypot(after - after_low, before_high - before),
        high=change + math.hypot(after_high - after, before - before_low),
        samples=sum(len(chunk.fresh) for chunk in sides),
    )
