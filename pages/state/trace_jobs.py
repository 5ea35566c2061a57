"""Live runs in the background, started from the Trace page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from frugal_core.anchors.live import series
from frugal_core.anchors.live.experiment import Experiment, TraceInput, prepare, write
from frugal_core.anchors.live.runs import run_live
from frugal_core.anchors.run import Run
from frugal_core.anchors.strategies import Strategy
from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Backend, Listener, Sampling
from frugal_core.common import limits
from frugal_core.common.errors import FrugalError
from frugal_core.common.settings import Settings, setting
from frugal_core.rollouts.store import Store, key_of
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.trace import Trace
from pages.state import choices
from pages.state.jobs import Job, Jobs, opened


class Options(Settings):
    rollouts: Annotated[
        int,
        setting(
            "Rollouts a chunk",
            "What brute force would draw. No strategy draws more.",
            5,
            limits.ROLLOUTS_PER_CHUNK,
            step=5,
            usual=200,
        ),
    ] = 100
    forced: Annotated[
        bool, setting("Forced-answer importance", "Also make the model answer at once, 10 times a chunk.")
    ] = False
    judge: Annotated[str, setting("Judge model", "Empty: the model itself.")] = ""


@dataclass(frozen=True)
class Snapshot:
    trace: Trace
    run: Run


WRITING, JOBS = Jobs[str](), Jobs[Snapshot]()


@dataclass(frozen=True)
class Setup:
    """What the sidebar says."""

    model: Model
    sampling: Sampling
    outcome: Outcome
    options: Options
    strategy: Strategy
    conditions: choices.Conditions

    @property
    def judge(self) -> Model:
        wanted = self.options.judge and self.outcome.kind == "judge"
        return self.model.but(model=self.options.judge, tokenizer="") if wanted else self.model

    def write(self, draft: TraceInput) -> str:
        def work(job: Job[str]) -> None:
            listener = Listener(lambda _, so_far: job.show(so_far), stop=job.stop)
            job.show(write(opened(self.model, job), draft, self.sampling, Store(), listener))

        WRITING.start(id := key_of(repr(draft), repr(self.model), repr(self.sampling)), work)
        return id

    def start(self, draft: TraceInput) -> str:
        def subject(backend: Backend, judge: Backend) -> Experiment:
            return prepare(backend, draft, self.outcome, self.sampling, self.options.rollouts, Store(), judge)

        return self._run(key_of(*map(repr, (draft, self.model, self.sampling, self.outcome, self.options))), subject)

    def resume(self, saved: Experiment) -> str:
        def subject(backend: Backend, judge: Backend) -> Experiment:
            if backend.identity != saved.identity or saved.judge not in ("", judge.identity):
                raise FrugalError(
                    f"This run used {saved.identity} {saved.judge}. Choose the same in the sidebar to go on."
                )
            return saved

        return self._run(f"more-{saved.id}", subject)

    def _run(self, id: str, find_subject: Callable[[Backend, Backend], Experiment]) -> str:
        def work(job: Job[Snapshot]) -> None:
            backend, judge, store = opened(self.model, job), self.judge.open(), Store()
            subject = find_subject(backend, judge)
            trace = series.as_trace(subject, store)
            run_live(
                subject,
                backend,
                store,
                self.strategy,
                self.conditions.target,
                self.conditions.budget,
                judge=judge,
                forced=self.options.forced,
                watch=lambda run: job.show(Snapshot(trace, run)),
                progress=job.report,
                stop=job.stop,
            )

        JOBS.start(id, work)
        return id
