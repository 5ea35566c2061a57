"""Live runs, of one trace or many. The commands, the pages and the Python API all start them here."""

import time
from collections import Counter
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.followups.lab import Lab
from frugal_core.anchors.live.confirming import confirm_shifts
from frugal_core.anchors.live.experiment import FORCED_ROLLOUTS, Experiment
from frugal_core.anchors.live.pace import record_pace
from frugal_core.anchors.live.precedents import Precedents
from frugal_core.anchors.live.preparing import Preparer, Revision, write_trace
from frugal_core.anchors.live.recorded import recorded_trace
from frugal_core.anchors.live.sampler import LiveSampler
from frugal_core.anchors.live.saved import TRACE_RUN, SavedTrace
from frugal_core.anchors.live.selection import Design, Replies, Selection
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.anchors.presets import Preset
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import run_strategy
from frugal_core.anchors.trust.warnings import looks_greedy, run_warnings
from frugal_core.backends.money import Tariff
from frugal_core.backends.protocol import Backend
from frugal_core.backends.templates import Template
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count
from frugal_core.common.progress import Progress, quiet
from frugal_core.rollouts.batch import run_each
from frugal_core.rollouts.checking import Gate, check
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.connecting import connect
from frugal_core.rollouts.engines import with_engine
from frugal_core.rollouts.monitor import Monitor
from frugal_core.rollouts.store import open_store
from frugal_core.traces.trace import Trace

T = TypeVar("T")

# A row of a batch: as given, made ready or saved before, to be revised, or already failed.
Row = TraceInput | Experiment | Revision | FrugalError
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
    setup: Setup
    out_of_money: bool
    spent: float  # By its end, on everything that was started with it.

    @cached_property
    def warnings(self) -> list[str]:
        return self.experiment.warnings + run_warnings(self.trace, self.run)

    @property
    def subject(self) -> Experiment:
        """The name under which `experiment` was released."""
        return self.experiment


def _with_engines(setup: Setup, monitor: Monitor) -> Setup:
    """They are saved with the run, so that it goes on with the same."""
    models = setup.models
    if len([model for model in models if not model.url]) > 1:  # vLLM would leave the second no memory.
        models = [model.preferably_embedded() for model in models]
    model, *judges = (with_engine(model, open_store(), monitor.tell) for model in models)
    return replace(setup, model=model, judge=judges[0] if judges else None)


class LiveRunner:
    """Opens the model, the judge and the store, once. Each row's result is in its place, or the error that ended it."""

    def __init__(self, setup: Setup, monitor: Monitor) -> None:
        setup = _with_engines(setup, monitor)
        prices, client = setup.prices, connect(setup.model, monitor, setup.prices, check=setup.check).for_traces()
        self._with_tools = False  # Whether any scenario has tools, which the check then looks for.
        test = Gate(client, lambda checked: check(checked, setup.sampling, self._with_tools))
        self._gate = test if setup.check and setup.model.url else None
        if setup.judge:
            judge = connect(
                setup.judge.as_judge(), monitor, prices.of_judge, check=setup.check, free=prices.judge_price == 0
            )
        else:
            tariff = Tariff(prices.of_judge, free=prices.judge_price == 0)
            # It has no template options, so that runs with the thinking on and off have the same judge.
            judge = replace(Client.of(client.backend, client.store, monitor, tariff), identity=client.identity)
        self.setup, self.monitor = setup, monitor
        self._client, self._judge = (replace(each, before_spending=self._gate) for each in (client, judge))
        self._preparer = Preparer(setup, self._judge, Precedents(client))

    def prompt(self, given: TraceInput) -> str:
        return self._preparer.precedents.prompt(given)

    @property
    def backend(self) -> Backend:
        return self._client.backend

    @property
    def template(self) -> Template:
        return self._client.template

    def known_chunks(self, given: TraceInput) -> tuple[str, ...]:
        return self._preparer.known_chunks(given, self._client)

    def write(self, given: TraceInput, on_text: Callable[[str], None]) -> str:
        """The model's own trace."""
        self._with_tools |= bool(given.scenario.tools)
        return write_trace(self.prompt(given), self.setup.sampling, self._client, on_text)

    def screen(self, rows: Sequence[tuple[TraceInput, int]], progress: Progress = quiet) -> list[Replies | FrugalError]:
        """Have so many whole replies to each question written and scored, which may be none."""

        def work(row: tuple[TraceInput, int], task: Client) -> Replies:
            replies = Replies(row[0], self._preparer)
            if row[1]:
                replies.screen(row[1], task)
            return replies

        self._with_tools |= any(given.scenario.tools for given, _ in rows)
        return run_each(rows, work, self._client, partial(self._report_questions, progress, len(rows), "screened"))

    def choose(
        self, rows: Sequence[Replies], design: Design, progress: Progress = quiet
    ) -> list[Selection | FrugalError]:
        """Have the missing traces written and chosen, and split them. No rollout is drawn."""
        report = partial(self._report_questions, progress, len(rows), "ready")
        return run_each(rows, lambda replies, task: replies.choose(design, task), self._client, report)

    def _report_questions(self, progress: Progress, total: int, state: str, done: Sized) -> None:
        progress(len(done), total, self.monitor.with_spending(f"{len(done)} of {count(total, 'question')} {state}"))

    def run(
        self, rows: Sequence[Row], progress: Progress = quiet, on_round: OnRound | None = None
    ) -> list[LiveRun | FrugalError]:
        """To resume, call it again: the strategy makes the same decisions, and finds their rollouts in the store."""
        start, samplers = time.monotonic(), list[LiveSampler]()

        def work(row: Row, task: Client) -> LiveRun:
            self._with_tools |= isinstance(row, TraceInput | Experiment) and bool(row.scenario.tools)
            experiment = self._ready(row, task)
            with task.task() as drawing:  # Its usage leaves out the writing of the trace.
                budget = _less_forced(self.setup.budget, experiment) if self.setup.forced else self.setup.budget
                samplers.append(sampler := LiveSampler(experiment, drawing, self._judge, budget.tokens))
                return self._search(experiment, sampler, budget, drawing, on_round)

        def report(done: dict[int, LiveRun | FrugalError]) -> None:
            new = self.monitor.with_spending(f"{batch.usage.replies:,} newly generated")
            if len(rows) > 1:
                progress(len(done), len(rows), f"{len(done)} of {len(rows)} traces finished; {new}")
            elif samplers:
                scored, wanted = samplers[0].round_progress
                progress(scored, wanted, f"{scored} of this round’s {wanted} rollouts; {new}")

        with self._client.task() as batch:
            results = run_each(rows, work, batch, report)
        record_pace(batch, self.setup.model, time.monotonic() - start)
        return results

    def follow_up(
        self, tasks: Sequence[tuple[Row, Callable[[Lab], T]]], progress: Progress = quiet
    ) -> list[T | FrugalError]:
        """Do some work on each trace, side by side."""

        def work(task: tuple[Row, Callable[[Lab], T]], client: Client) -> T:
            experiment = self._ready(task[0], client)
            sampler = LiveSampler(experiment, client, self._judge, self.setup.budget.tokens)
            return task[1](Lab(experiment, sampler, client, self.setup))

        def report(done: dict[int, T | FrugalError]) -> None:
            progress(len(done), len(tasks), self.monitor.with_spending(f"{batch.usage.replies:,} newly generated"))

        with self._client.task() as batch:
            return run_each(tasks, work, batch, report)

    def confirm(self, experiment: Experiment, position: int) -> None:
        """Draw the setup's `confirm` fresh rollouts on each side of one sentence of a saved run."""
        with self._client.task() as task:
            sampler = LiveSampler(self._ready(experiment, task), task, self._judge)
            try:
                sampler.confirm({position, position + 1}, self.setup.confirm)
            finally:
                task.store.runs.touch(experiment.id)
        if sampler.out_of_money:
            raise sampler.out_of_money

    def try_rubric(self, row: Row, rollouts: int) -> Experiment:
        """Have a few rollouts from along the trace judged, and save the run. They serve it if it goes on."""
        with self._client.task() as task:
            experiment = self._ready(row, task)
            if experiment.outcome.kind != "judge":
                raise FrugalError("There is no rubric to try.")
            self._save(experiment, self.setup.budget)
            spread = Counter(number * len(experiment.chunks) // rollouts for number in range(rollouts))
            sampler = LiveSampler(experiment, task, self._judge)
            try:
                sampler.obtain([(experiment.restart(position), range(n)) for position, n in spread.items()])
            finally:
                task.store.runs.touch(experiment.id)
        sampler.check_any_reply()
        if sampler.out_of_money:
            self.monitor.warn(str(sampler.out_of_money))
        return experiment

    def _save(self, experiment: Experiment, budget: Budget) -> SavedTrace:
        setup = self.setup
        saved = SavedTrace(
            experiment,
            Preset.of(setup.strategy, setup.target, budget),
            model=setup.model.pinned(),
            judge=self._judge.backend.name if setup.judge else "",
            forced=setup.forced,
            judge_model=setup.judge.pinned() if setup.judge else None,
            prices=setup.prices,
        )
        self._client.store.runs.save(TRACE_RUN, experiment.id, experiment.question, saved)
        return saved

    def _ready(self, row: Row, client: Client) -> Experiment:
        if isinstance(row, FrugalError):
            raise FrugalError(str(row))  # Not the error itself: an old outage says nothing about the model now.
        return self._preparer.ready(row, client)

    def _search(
        self, experiment: Experiment, sampler: LiveSampler, budget: Budget, client: Client, on_round: OnRound | None
    ) -> LiveRun:
        start, setup, store = time.monotonic(), self.setup, client.store
        saved = self._save(experiment, budget)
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
        if sampler.out_of_money:
            client.monitor.warn(str(sampler.out_of_money))
            run = replace(run, ending="budget spent")
        trace = replace(recorded_trace(experiment, store), methods=saved.methods(store))
        if self._gate and looks_greedy(trace):  # Had they all been stored, the server wouldn't have been checked.
            self._gate(client)
        return LiveRun(
            experiment=experiment,
            trace=trace,
            run=run,
            generated=client.usage.replies,
            generated_tokens=client.usage.tokens,
            seconds=time.monotonic() - start,
            setup=setup,
            out_of_money=sampler.out_of_money is not None,
            spent=client.monitor.purse.spent,
        )


def only(results: Sequence[T | FrugalError]) -> T:
    """The result of a batch of one, or its error raised."""
    [result] = results
    if isinstance(result, FrugalError):
        raise result
    return result


def _less_forced(budget: Budget, experiment: Experiment) -> Budget:
    """Forced answers come out of the budget first."""
    if not experiment.outcome.is_answer:
        raise FrugalError("Forced-answer importance needs an outcome that is an answer: own or gold.")
    left = {}
    for name, needed in experiment.forced_cost.items():
        if 0 < getattr(budget, name) <= needed:
            raise FrugalError(f"Forced answers alone take up to {needed:,} {name}, which is the whole budget.")
        left[name] = max(getattr(budget, name) - needed, 0)
    return Budget(**left)
