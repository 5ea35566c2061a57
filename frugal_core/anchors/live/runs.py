"""Runs a strategy on a live model, and saves the run."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import TypeAdapter

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.live import series
from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.sampler import LiveSampler
from frugal_core.anchors.presets import Preset
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import run_strategy
from frugal_core.anchors.strategies import Strategy
from frugal_core.anchors.target import Target
from frugal_core.backends.protocol import Backend
from frugal_core.common.errors import FrugalError
from frugal_core.common.progress import Progress, quiet
from frugal_core.rollouts.store import Store
from frugal_core.traces.trace import Trace


@dataclass(frozen=True)
class SavedTrace:
    """With the stored rollouts, all that it takes to replay the latest run on a subject."""

    subject: Experiment
    preset: Preset

    @staticmethod
    def load(store: Store, id: str) -> "SavedTrace | None":
        return _SAVED.validate_python(content) if (content := store.load(id)) else None


_SAVED = TypeAdapter(SavedTrace)
_SPEEDS = "speeds"


def saved_traces(store: Store) -> list[Trace]:
    saved = (SavedTrace.load(store, run.id) for run in store.runs("trace"))
    return [series.as_trace(each.subject, store) for each in saved if each]


@dataclass(frozen=True)
class LiveRun:
    """A live run, its trace with all stored rollouts, and what had to be newly generated."""

    subject: Experiment
    trace: Trace
    run: Run
    generated: int
    generated_tokens: int
    seconds: float


def _less_forced(budget: Budget, subject: Experiment) -> Budget:
    """Forced answers come out of the budget first."""
    if subject.outcome.kind not in ("own", "gold"):
        raise FrugalError("Forced-answer importance needs an outcome that is an answer: own or gold.")
    count = len(subject.chunks) * series.FORCED_ROLLOUTS
    left = {}
    for name, needed in {"rollouts": count, "tokens": count * series.FORCED_TOKENS}.items():
        if 0 < getattr(budget, name) <= needed:
            raise FrugalError(f"Forced answers alone take up to {needed:,} {name}, which is the whole budget.")
        left[name] = max(getattr(budget, name) - needed, 0)
    return Budget(**left)


def run_live(
    subject: Experiment,
    backend: Backend,
    store: Store,
    strategy: Strategy,
    target: Target,
    budget: Budget,
    *,
    judge: Backend | None = None,
    forced: bool = False,
    watch: Callable[[Run], None] | None = None,
    progress: Progress = quiet,
    stop: threading.Event | None = None,
) -> LiveRun:
    """To resume, call it again: the strategy makes the same decisions, and finds their rollouts in the store."""
    budget = _less_forced(budget, subject) if forced else budget
    judge = (judge or backend) if subject.outcome.kind == "judge" else None
    saved = _SAVED.dump_python(SavedTrace(subject, Preset.of(strategy, target, budget)), mode="json")
    store.save("trace", subject.id, subject.draft.question, saved)
    sampler = LiveSampler(subject, backend, judge, store, stop or threading.Event(), progress)
    try:
        run = run_strategy(strategy, sampler, target, budget, watch=watch)
        if sampler.generated_tokens:
            store.add(_SPEEDS, store.count(_SPEEDS), [subject.model, sampler.generated_tokens, sampler.seconds])
        if forced:
            sampler.obtain([(source, range(series.FORCED_ROLLOUTS)) for source in series.forced_sources(subject)])
    finally:
        store.save("trace", subject.id, subject.draft.question, saved)  # The new time tells the app to read it again.
    return LiveRun(
        subject, series.as_trace(subject, store), run, sampler.generated, sampler.generated_tokens, sampler.seconds
    )


def measured_speed(store: Store, model: str) -> float | None:
    """Tokens a second over the last few live runs of a model; with no name, of any."""
    recent = [(tokens, seconds) for name, tokens, seconds in store.items(_SPEEDS).values() if model in ("", name)][-5:]
    return sum(tokens for tokens, _ in recent) / sum(seconds for _, seconds in recent) if recent else None
