"""Searches for settings, in the background. A finished one is kept, so that its page opens at once."""

from dataclasses import dataclass

from frugal_core.anchors.evaluation.tuning import Goal, Tuning, tune
from frugal_core.anchors.strategies import Strategy
from frugal_core.catalogue.library import DataSet
from frugal_core.common.keys import key_of
from pages.state.choices import Conditions
from pages.state.jobs import Job, JobKind, Listing
from pages.state.replays import scorable
from pages.state.settings import settings_keys

_JOBS = JobKind[Tuning]("tuning")


@dataclass(frozen=True)
class Search:
    """One search for a strategy's settings on a data set, and its background job."""

    data: DataSet
    strategy: Strategy
    goal: Goal
    conditions: Conditions

    @property
    def title(self) -> str:
        return f"Tuning {self.strategy.name} on {self.data.name}"

    @property
    def job(self) -> Job[Tuning] | None:
        return _JOBS.get(self._id)

    def start(self) -> None:
        traces, target, budget = scorable(self.data), self.conditions.target, self.conditions.budget

        def work(job: Job[Tuning]) -> None:
            job.show(tune(traces, self.strategy, self.goal, target=target, budget=budget, progress=job.advance))

        shown = {"data": self.data.name, "strategy": self.strategy.name} | settings_keys("goal", self.goal)
        _JOBS.start(self._id, work, Listing(self.title, "tune", shown | self.conditions.keys()))

    @property
    def _id(self) -> str:
        settings = (self.goal, self.conditions.target, self.conditions.budget)
        return key_of(self.title, self.data.read_at, repr(settings))
