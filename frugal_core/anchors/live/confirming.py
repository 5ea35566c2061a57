"""Fresh rollouts on both sides of the shifts that a run found."""

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.live.sampler import LiveSampler
from frugal_core.anchors.run import Run
from frugal_core.common.formatting import count
from frugal_core.rollouts.monitor import Monitor


def confirm_shifts(sampler: LiveSampler, run: Run, budget: Budget, rollouts: int, monitor: Monitor) -> None:
    """The likeliest first, as far as what is left of the budget goes."""
    shifts = run.likeliest[run.anchors[run.likeliest]].tolist()
    chosen = set[int]()
    for done, position in enumerate(shifts):
        sides = chosen | {position, position + 1}
        most_tokens = rollouts * sampler.layout.ceilings[sorted(sides)].sum()
        if 0 < budget.rollouts < run.samples + rollouts * len(sides) or 0 < budget.tokens < run.tokens + most_tokens:
            monitor.warn(f"The budget left no room to confirm {count(len(shifts) - done, 'shift')}. Raise it to go on.")
            break
        chosen = sides
    sampler.confirm(chosen, rollouts)
