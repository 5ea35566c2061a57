"""Fresh rollouts on both sides of the shifts that a run found."""

from collections.abc import Collection

from frugal_core.anchors.live.sampler import LiveSampler
from frugal_core.anchors.run import Run
from frugal_core.common.formatting import count
from frugal_core.rollouts.monitor import Monitor

USUAL_CONFIRMATION = 50  # Rollouts a side, where one shift is confirmed and the spec doesn't say.


def can_confirm(sampler: LiveSampler, sides: Collection[int], rollouts: int) -> bool:
    """Whether the budget has room for all of it. Half a confirmation would tell little."""
    return sampler.allowance.covers(rollouts * len(sides), rollouts * sampler.layout.ceilings[sorted(sides)].sum())


def confirm_shifts(sampler: LiveSampler, run: Run, rollouts: int, monitor: Monitor) -> None:
    """The likeliest first, as far as what is left of the budget goes."""
    shifts = run.likeliest[run.anchors[run.likeliest]].tolist()
    chosen = set[int]()
    for done, position in enumerate(shifts):
        if not can_confirm(sampler, sides := chosen | {position, position + 1}, rollouts):
            monitor.warn(f"The budget left no room to confirm {count(len(shifts) - done, 'shift')}. Raise it to go on.")
            break
        chosen = sides
    sampler.confirm(chosen, rollouts)
