"""Live runs in the background, started from the Trace page."""

from collections.abc import Sequence
from dataclasses import dataclass

import frugal_core as frugal
from frugal_core import Resampler
from frugal_core.anchors.run import Run
from frugal_core.common.keys import key_of
from frugal_core.live.experiment import Experiment
from frugal_core.live.preparing import Revision
from frugal_core.live.record import Record
from frugal_core.live.recorded import blank_trace
from frugal_core.live.records import experiment_id
from frugal_core.live.spec import Spec
from frugal_core.live.trace_input import TraceInput
from frugal_core.rollouts.batch import only
from frugal_core.rollouts.checking import Check
from frugal_core.rollouts.store import SavedRun, open_store
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.trace import Trace
from pages.state.jobs import Job, JobKind, Listing


@dataclass(frozen=True)
class Snapshot:
    """A live run so far, with its trace."""

    trace: Trace
    run: Run


TRIAL_ROLLOUTS = 8
WRITING, CHECKS, JOBS = JobKind[str]("writing"), JobKind[Check]("check"), JobKind[Snapshot]("trace")
_FIRST, _MORE = "first-", "more-"


def write(given: TraceInput, spec: Spec, draft: str) -> str:
    """Have the model write the trace. Like the functions below, it returns the job's id."""

    def work(job: Job[str]) -> None:
        resampler = Resampler(spec.but(judge=None), given.account, job.monitor)
        job.report(0, 1, f"{resampler.spec.model.model} is writing")
        job.show(resampler.write(given, job.show))

    id = key_of(repr(given), repr(spec.model), repr(spec.sampling))
    shown = {"study": "new", "draft": draft, "writing": id}
    WRITING.start(id, work, Listing(f"Writing a trace: {given.question}", "trace", shown))
    return id


def check_id(spec: Spec) -> str:
    return key_of(repr(spec.model), repr(spec.sampling))


def check(spec: Spec) -> None:
    def work(job: Job[Check]) -> None:
        job.report(0, 1, "Checking the server")
        job.show(frugal.check(spec.model, sampling=spec.sampling, prices=spec.prices, monitor=job.monitor))

    CHECKS.start(check_id(spec), work, Listing("Checking a server", "trace", {}))


def _first_id(given: TraceInput, spec: Spec) -> str:
    id = key_of(repr(given), repr(spec.models), repr(spec.sampling), spec.rollouts)
    return f"{_FIRST}{key_of(given.question)}-{id}"


def start(given: TraceInput, spec: Spec) -> str:
    return _run(_first_id(given, spec), given, given.question, spec)


def try_rubric(row: TraceInput | Revision, spec: Spec) -> str:
    def work(job: Job[Snapshot]) -> None:
        job.report(0, 1, f"Having {TRIAL_ROLLOUTS} rollouts written and judged")
        record = Resampler(spec, row.account, job.monitor).try_rubric(row, TRIAL_ROLLOUTS)
        trace = record.trace(open_store())
        job.show(Snapshot(trace, record.run(trace)))

    id = _first_id(row, spec) if isinstance(row, TraceInput) else _MORE + row.experiment.id
    JOBS.start(id, work, Listing("Trying a rubric", "trace", {"study": id}))
    return id


def resume(experiment: Experiment, outcome: Outcome, spec: Spec) -> str:
    return _run(_MORE + experiment.id, Revision(experiment, outcome), experiment.question, spec)


def saved_as(id: str, runs: Sequence[SavedRun]) -> str:
    """The record that a job's id or a trace's stands for, once the job has ended or has been lost to a restart."""
    if any(run.id == id for run in runs):
        return id
    job = JOBS.get(id)
    if id.startswith(_FIRST) and not (job and job.latest):
        return next((run.id for run in ([] if job else runs) if id.startswith(_FIRST + key_of(run.title))), "new")
    trace = job.latest.trace.id if job and job.latest else id.removeprefix(_MORE)
    return next((run.id for run in runs if experiment_id(run.id) == trace), trace)


def confirm(record: Record, position: int, spec: Spec) -> str:
    def work(job: Job[Snapshot]) -> None:
        resampler = Resampler(spec, record.experiment.account, job.monitor)
        job.report(0, 1, "Drawing fresh rollouts on each side")
        resampler.confirm(record, position)

    id, question = _MORE + record.experiment.id, record.experiment.question
    JOBS.start(id, work, Listing(f"Confirming an anchor: {question}", "trace", {"study": id}))
    return id


def _run(id: str, row: TraceInput | Revision, question: str, spec: Spec) -> str:
    def work(job: Job[Snapshot]) -> None:
        def show(experiment: Experiment, run: Run) -> None:
            job.show(Snapshot(blank_trace(experiment), run))

        only(Resampler(spec, row.account, job.monitor).run([row], job.report, show))

    JOBS.start(id, work, Listing(f"Finding anchors: {question}", "trace", {"study": id}))
    return id
