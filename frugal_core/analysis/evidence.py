"""What the rollouts of one trace say by themselves. It needs no brute-force run."""

from dataclasses import dataclass, field

import numpy as np

from frugal_core.anchors.bayes.posterior import Posterior
from frugal_core.anchors.bayes.prior import FITTED
from frugal_core.anchors.budget import UNLIMITED, Budget
from frugal_core.anchors.left_out import share_left_out
from frugal_core.anchors.replay_sampler import RECORDED, Order
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import Paper, Strategy
from frugal_core.anchors.target import SHIFT, Target
from frugal_core.common.cache import cached
from frugal_core.common.documents import Format
from frugal_core.traces.trace import Trace


@dataclass(frozen=True)
class Evidence:
    """Which of the recorded rollouts count: those that a strategy would draw. `paper` takes all that there are."""

    strategy: Strategy = field(default_factory=Paper)
    target: Target = SHIFT
    budget: Budget = UNLIMITED
    order: Order = RECORDED

    @property
    def is_everything(self) -> bool:
        return isinstance(self.strategy, Paper) and self.budget == UNLIMITED


@dataclass(frozen=True)
class Measures:
    """What one trace's rollouts say about each chunk that can be sampled. Rates are shares of successes."""

    successes: list[int]
    rollouts: list[int]
    rate: list[float]
    real_probability: list[float]
    reached: list[bool]
    obscured: list[bool]  # Where so many were left out that they could be all of the sentence's effect.
    tokens: int
    left_out: int


_OBSCURING = 0.25  # Of the rollouts on either side of a sentence, left out.
_MEASURES = Format("frugal-measures", Measures)


def measure(trace: Trace, evidence: Evidence) -> Measures:
    run = replay(trace, evidence.strategy, target=evidence.target, budget=evidence.budget, order=evidence.order)
    posterior = Posterior(FITTED, run.differing, run.scored)
    many = share_left_out(run.scored, run.unusable) >= _OBSCURING
    return Measures(
        successes=run.successes.tolist(),
        rollouts=run.scored.tolist(),
        rate=(1 - posterior.mean if run.base else posterior.mean).tolist(),
        real_probability=np.nan_to_num(run.real_probability).tolist(),
        reached=run.reached.tolist(),
        tokens=run.tokens,
        left_out=int(run.unusable.sum()) + sum(chunk.dropped for chunk in trace.all_chunks),
        obscured=(many | np.append(many[1:], False) | run.fragile).tolist(),
    )


def measures_of(trace: Trace, evidence: Evidence) -> Measures:
    """A trace's measures. They are cached, unless the strategy's code is the user's and so may have changed."""
    if not type(evidence.strategy).__module__.startswith("frugal_core.") or evidence.strategy.file:
        return measure(trace, evidence)
    return cached(_MEASURES, (trace.fingerprint, repr(evidence)), lambda: measure(trace, evidence))
