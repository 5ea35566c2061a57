"""Runs a study's rows: first their traces are chosen, then resampled. The study is saved after each step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.runs import LiveRun, LiveRunner
from frugal_core.anchors.live.selection import Replies, Selection
from frugal_core.anchors.strategies import Strategy
from frugal_core.anchors.studies.screening import NOT_LISTED, check_condition, decisions, split_problems
from frugal_core.anchors.studies.study import Plan, Row, Study, change_study
from frugal_core.common.errors import FrugalError, OutOfMoney
from frugal_core.common.formatting import count
from frugal_core.common.progress import Progress, quiet
from frugal_core.rollouts.monitor import Monitor

_NO_MONEY = "the money ran out before it had a trace"


class Batch:
    """Rows that share a plan, and their study if they have one.

    `file` names the file that they are the whole of, if they are. The study is then made to match it.
    To resume, make it again: all that was bought is in the store.
    """

    def __init__(self, study: Study | None, rows: Sequence[Row], runner: LiveRunner, file: str = "") -> None:
        self.study, self.rows, self._runner, self._file = study, list(rows), runner, file
        self.selections: list[Selection | FrugalError] = []

    @property
    def experiments(self) -> list[Experiment]:
        return [each for chosen in self.selections if isinstance(chosen, Selection) for each in chosen.experiments]

    def select(self, progress: Progress = quiet) -> None:
        design = self.rows[0].plan.design
        for row in self.rows:
            design.check(row.given)
        check_condition(design, [row.conditions for row in self.rows], self.study)
        if self.study:
            self.study = change_study(self.study, self._with_own_rows)
        self.selections = self._selections(progress)
        self._keep([_selected(row, chosen) for row, chosen in zip(self.rows, self.selections, strict=True)])
        for warning in self._selection_warnings():
            self._runner.monitor.warn(warning)

    def _selections(self, progress: Progress) -> list[Selection | FrugalError]:
        """Every row is screened before any is chosen, since a problem's rows are kept or left out together."""
        design, others = self.rows[0].plan.design, self.study.without(self.rows) if self.study else []
        wanted = [(row.given, design.screen if design.screens(row.conditions) else 0) for row in self.rows]
        screened = self._runner.screen(wanted, progress if design.screen else quiet)
        decided = list(zip(screened, decisions(self.rows, screened, others), strict=True))
        kept = [replies for replies, decision in decided if isinstance(replies, Replies) and not decision]
        chosen, selections = iter(self._runner.choose(kept, design, progress)), list[Selection | FrugalError]()
        for replies, decision in decided:
            if isinstance(replies, FrugalError):
                selections.append(replies)
            elif isinstance(decision, FrugalError):
                selections.append(decision)
            else:
                selections.append(replies.left_out(decision) if decision else next(chosen))
        return selections

    def _selection_warnings(self) -> Iterator[str]:
        yield from (str(chosen) for chosen in self.selections if isinstance(chosen, OutOfMoney))
        if unpaired := [row for row in self.rows if row.lacking == NOT_LISTED]:
            yield (
                f"Screening left out {count(len(unpaired), 'question')} whose problem has no row with "
                f"{unpaired[0].plan.design.screen_on}. Give the rows of one problem the same problem_id."
            )
        if self.study and (split := split_problems(self.study.rows)):
            yield (
                f"The study keeps {count(split, 'problem')} under only some conditions or models, which biases "
                "comparisons of those. Run each of its files with the same screening."
            )

    def run(self, progress: Progress = quiet) -> list[list[LiveRun | FrugalError]]:
        """For each row, the result of each of its traces."""
        results = iter(self._runner.run(self.experiments, progress))
        by_row = [[next(results) for _ in row.runs] for row in self.rows]
        self._keep([_ran(row, own) if own else row for row, own in zip(self.rows, by_row, strict=True)])
        return by_row

    def _with_own_rows(self, study: Study) -> Study:
        matching = study.matching(self._file, self.rows) if self._file else study
        if gone := len(study.rows) - len(matching.rows):
            self._runner.monitor.warn(
                f"The study loses {count(gone, 'row')} that its file no longer has. Their runs stay saved."
            )
        return matching.with_rows(matching.as_known(self.rows))

    def _keep(self, rows: list[Row]) -> None:
        self.rows = rows
        if self.study:
            self.study = change_study(self.study, lambda study: study.with_rows(rows))


def _selected(row: Row, chosen: Selection | FrugalError) -> Row:
    if isinstance(chosen, OutOfMoney):
        return replace(row, runs=(), lacking=_NO_MONEY, error="", finished=False)
    if isinstance(chosen, FrugalError):
        return replace(row, runs=(), error=str(chosen), finished=False)
    return replace(
        row,
        runs=tuple(experiment.id for experiment in chosen.experiments),
        rate=chosen.rate,
        lacking=chosen.lacking,
        replies=chosen.replies,
        reply_tokens=chosen.tokens,
        error="",
        finished=not chosen.experiments,
    )


def _ran(row: Row, results: Sequence[LiveRun | FrugalError]) -> Row:
    errors = [str(result) for result in results if isinstance(result, FrugalError)]
    cut_short = any(isinstance(result, LiveRun) and result.out_of_money for result in results)
    return replace(row, error=errors[0] if errors else "", finished=not (errors or cut_short))


def unfinished_batches(
    study: Study, monitor: Monitor, trusted: Strategy | None = None, check: bool = True
) -> Iterator[Batch]:
    """Those with a row that is unfinished or has failed, each under the plan that it began with."""
    plans = list[Plan]()
    for row in study.rows:
        if not row.finished and row.plan not in plans:
            plans.append(row.plan)
    for plan in plans:
        setup = replace(plan.setup(trusted), check=plan.check and check)
        yield Batch(study, [row for row in study.rows if row.plan == plan], LiveRunner(setup, monitor))
