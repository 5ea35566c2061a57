"""Live runs, of one trace or many. The commands, the pages and the Python API all start them here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.live.confirming import confirm_shifts
from frugal_core.anchors.live.experiment import FORCED_ROLLOUTS, FORCED_TOKENS, Experiment
from frugal_core.anchors.live.pace import record_pace
from frugal_core.anchors.live.precedents import Precedents
from frugal_core.anchors.live.preparing import Preparer
from frugal_core.anchors.live.recorded import recorded_trace
from frugal_core.anchors.live.sampler import LiveSampler
from frugal_core.anchors.live.saved import TRACE_RUN, SavedTrace
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.anchors.presets import Preset
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import run_strategy
from frugal_core.anchors.trust.warnings import run_warnings
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count
from frugal_core.rollouts.batch import run_each
from frugal_core.rollouts.client import Client, connect, open_backend
from frugal_core.rollouts.monitor import Monitor
from frugal_core.traces.trace import Trace

T = TypeVar("T")

# A row of a batch: as given, made ready or saved before, or already failed.
Row = TraceInput | Experiment | FrugalError
OnRound = Callable[[Experiment, Run], None]  # Given the run so far before each round, on the trace's own thread.


@dataclass(frozen=True, kw_only=True)
class LiveRun:
    """A run, its trace with all stored rollouts, and what had to be newly generated."""

    experiment: Experiment
    trace: Trace
    run: Run
    generated: int
    generated_tokens: int
    seconds: float

    @property
    def warnings(self) -> list[str]:
        return self.experiment.warnings + run_warnings(self.trace, self.run)

    @property
    def subject(self) -> Experiment:
        """The name under which `experiment` was released."""
        return self.experiment


def prepare_traces(rows: Sequence[Row], setup: Setup, monitor: Monitor) -> list[Experiment | FrugalError]:
    """Have the missing traces written, and split them. No rollout is drawn."""
    client, preparer = _connect(setup, monitor)

    def report(done: dict[int, Experiment | FrugalError]) -> None:
        monitor.progress(len(done), len(rows), f"{len(done)} of {count(len(rows), 'trace')} ready")

    return run_each(rows, lambda row, task: _ready(row, preparer, task), client, report)


def run_traces(
    rows: Sequence[Row], setup: Setup, monitor: Monitor, on_round: OnRound | None = None
) -> list[LiveRun | FrugalError]:
    """Each row's run, or the error that ended it.

    To resume, call it again: the strategy makes the same decisions, and finds their rollouts in the store.
    """
    client, preparer = _connect(setup, monitor)
    start, samplers = time.monotonic(), list[LiveSampler]()

    def work(row: Row, task: Client) -> LiveRun:
        experiment = _ready(row, preparer, task)
        with task.task() as drawing:  # Its usage leaves out the writing of the trace.
            samplers.append(sampler := LiveSampler(experiment, drawing, preparer.judge))
            return _run(experiment, setup, sampler, drawing, on_round)

    def report(done: dict[int, LiveRun | FrugalError]) -> None:
        new = f"{client.usage.replies:,} new in all"
        if len(rows) > 1:
            monitor.progress(len(done), len(rows), f"{len(done)} of {len(rows)} traces finished; {new}")
        elif samplers:
            scored, wanted = samplers[0].round_progress
            monitor.progress(scored, wanted, f"{scored} of this round’s {wanted} rollouts; {new}")

    results = run_each(rows, work, client, report)
    record_pace(client, setup.model, time.monotonic() - start)
    return results


def confirm_anchor(experiment: Experiment, position: int, setup: Setup, monitor: Monitor) -> None:
    """Draw `setup.confirm` fresh rollouts on each side of one sentence of a saved run."""
    client, preparer = _connect(setup, monitor)
    with client.task() as task:
        monitor.progress(0, 1, f"Drawing {setup.confirm} fresh rollouts on each side")
        try:
            LiveSampler(preparer.ready(experiment, task), task, preparer.judge).confirm(
                {position, position + 1}, setup.confirm
            )
        finally:
            client.store.runs.touch(experiment.id)


def only(results: Sequence[T | FrugalError]) -> T:
    """The result of a batch of one, or its error raised."""
    [result] = results
    if isinstance(result, FrugalError):
        raise result
    return result


def _connect(setup: Setup, monitor: Monitor) -> tuple[Client, Preparer]:
    client = connect(setup.model, monitor)
    judge = open_backend(setup.judge, monitor.stop) if setup.judge else client.backend
    return client, Preparer(setup, judge, Precedents(client.backend, client.store))


def _ready(row: Row, preparer: Preparer, client: Client) -> Experiment:
    if isinstance(row, FrugalError):
        raise FrugalError(str(row))  # Not the error itself: an old outage says nothing about the model now.
    return preparer.ready(row, client)


def _run(
    experiment: Experiment, setup: Setup, sampler: LiveSampler, client: Client, on_round: OnRound | None
) -> LiveRun:
    start, store = time.monotonic(), client.store
    budget = _less_forced(setup.budget, experiment) if setup.forced else setup.budget
    saved = SavedTrace(experiment, Preset.of(setup.strategy, setup.target, budget))
    store.runs.save(TRACE_RUN, experiment.id, experiment.question, saved)
    try:
        watch = partial(on_round, experiment) if on_round else None
        run = run_strategy(setup.strategy, sampler, setup.target, budget, watch=watch)
        sampler.check_any_reply()
        if setup.forced:
            sampler.obtain([(experiment.forced(i), range(FORCED_ROLLOUTS)) for i in range(len(experiment.chunks))])
        if setup.confirm:
            confirm_shifts(sampler, run, budget, setup.confirm, client.monitor)
    finally:
        store.runs.touch(experiment.id)
    return LiveRun(
        experiment=experiment,
        trace=recorded_trace(experiment, store),
        run=run,
        generated=client.usage.replies,
        generated_tokens=client.usage.tokens,
        seconds=time.monotonic() - start,
    )


def _less_forced(budget: Budget, experiment: Experiment) -> Budget:
    """Forced answers come out of the budget first."""
    if experiment.outcome.kind not in ("own", "gold"):
        raise FrugalError("Forced-answer importance needs an outcome that is an answer: own or gold.")
    rollouts = len(experiment.chunks) * FORCED_ROLLOUTS
    left = {}
    for name, needed in {"rollouts": rollouts, "tokens": rollouts * FORCED_TOKENS}.items():
        if 0 < getattr(budget, name) <= needed:
            raise FrugalError(f"Forced answers alone take up to {needed:,} {name}, which is the whole budget.")
        left[name] = max(getattr(budget, name) - needed, 0)
    return Budget(**left)
