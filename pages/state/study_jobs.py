"""Studies in the background, started from the Trace page."""

from collections.abc import Callable, Iterable, Sequence

from frugal_core.anchors.live.runs import LiveRunner
from frugal_core.anchors.live.selection import Design
from frugal_core.anchors.live.setup import Setup
from frugal_core.anchors.studies.running import Batch, unfinished_batches
from frugal_core.anchors.studies.study import Plan, Study, rows_of
from frugal_core.common.keys import key_of
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.question import Question
from pages.state import choices
from pages.state.checks import wants_check
from pages.state.jobs import Job, Jobs, Listing

JOBS = Jobs[str]()  # What a job shows is its study's name.


def id_of(name: str) -> str:
    return f"study-{key_of(name)}"


def start(
    study: Study, file: str, questions: Sequence[Question], setup: Setup, design: Design, outcome: Outcome
) -> str:
    def batches(job: Job[str]) -> list[Batch]:
        runner = LiveRunner(setup, job.monitor)
        rows = rows_of(questions, Plan.of(runner.setup, design, runner.backend.name), outcome, file=file)
        return [Batch(study, rows, runner, file)]

    return _run(study, batches)


def resume(study: Study) -> str:
    own = (choices.preset_strategy(row.plan.preset) for row in study.rows if row.plan.preset.strategy.endswith(".py"))
    trusted, check = next(own, None), wants_check()
    return _run(study, lambda job: unfinished_batches(study, job.monitor, trusted, check))


def _run(study: Study, batches: Callable[[Job[str]], Iterable[Batch]]) -> str:
    def work(job: Job[str]) -> None:
        for batch in batches(job):
            job.show(study.name)
            batch.select(job.report)
            batch.run(job.report)

    id = id_of(study.name)
    JOBS.start(id, work, Listing(f"Study: {study.name}", "trace", {"study": id}))
    return id
