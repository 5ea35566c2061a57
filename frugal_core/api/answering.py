"""The verbs of the Python API that answer questions by a vote."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from frugal_core.answers.extractor import Extract
from frugal_core.backends.model import Model, as_model
from frugal_core.backends.money import ModelPrices, Prices
from frugal_core.backends.protocol import Sampling
from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.evaluator import account_of, run_evaluation
from frugal_core.branching.method import Method
from frugal_core.branching.solution import Solution
from frugal_core.branching.solver import Solver, Watch
from frugal_core.branching.trial import Trial, check_trial, run_trial
from frugal_core.common.arguments import checks_types
from frugal_core.common.progress import Progress, quiet, shown_progress
from frugal_core.readers.questions import read_questions
from frugal_core.readers.questions.conversations import Asked, conversation_from
from frugal_core.readers.questions.examples import draw_examples
from frugal_core.readers.questions.keys import KeyStyle
from frugal_core.reporting.preview import Preview
from frugal_core.rollouts.gateway import Account, Gateway
from frugal_core.rollouts.monitor import Monitor
from frugal_core.traces.prompts import INSTRUCTION
from frugal_core.traces.question import Question


class Answerer:
    """Live work on one question or on an evaluation's, with one solver. It opens the model, once."""

    def __init__(
        self,
        solver: Solver,
        model: Model,
        questions: Question | Sequence[Question],
        prices: ModelPrices,
        monitor: Monitor,
        *,
        check: bool = True,
        is_dry_run: bool = False,
    ) -> None:
        if isinstance(questions, Question):
            self._questions, account = [questions], Account.of_question(questions.text, questions.scenario)
        else:
            self._questions, account = list(questions), account_of(questions, solver)
        self._solver, self.monitor = solver, monitor
        self._client = solver.connect(model, Gateway(prices, account, monitor, check, is_dry_run))

    @property
    def first_prompt(self) -> str:
        return self._solver.prompt(self._questions[0], self._client.template).text

    def solve(self, id: str = "", watch: Watch | None = None, always_signals: bool = False) -> Solution:
        """Answer the question and save the run. The `id` of a saved run goes on with that one."""
        solver = self._solver.calibrated(self._client, always_signals)
        return solver.solve_and_save(self._questions[0], self._client, id, watch)

    def evaluate(self, name: str, progress: Progress, limit: int | None = None) -> Evaluation:
        """Answer the first `limit` questions, or all. Those that are already answered are kept."""
        client = replace(self._client, monitor=replace(self.monitor, progress=progress))
        return run_evaluation(name, self._questions, self._solver, client, limit)


def _solver(method: Method | None, sampling: Sampling | None, labels: Sequence[str], extract: Extract | None) -> Solver:
    method = method or Method()
    return Solver(method.but(labels=labels) if labels else method, sampling or Sampling(), extract=extract)


def with_examples(solver: Solver, source: str | Path, questions: list[Question], examples: str | Path | None) -> Solver:
    if examples is None:
        return solver
    drawn = draw_examples(examples, solver.method.shots, tested=questions, benchmark=source, seed=solver.sampling.seed)
    return replace(solver, examples=drawn)


@checks_types
def solve(
    question: Asked,
    model: Model | str = "",
    *,
    method: Method | None = None,
    sampling: Sampling | None = None,
    gold: str | None = None,
    check: bool = True,
    tools: Sequence[Mapping[str, Any]] = (),
    labels: Sequence[str] = (),
    extract: Extract | None = None,
    prices: ModelPrices | None = None,
) -> Solution:
    """Answer one question, or the last turn of a conversation, and save the run."""
    asked, solver = conversation_from(question, tools=tools), _solver(method, sampling, labels, extract)
    # The usual instruction asks for an answer in words, which would change a conversation or prevent a call.
    if (asked.scenario.whole or asked.scenario.tools) and solver.method.instruction == INSTRUCTION:
        solver = replace(solver, method=solver.method.but(instruction=""))
    whole = Question(asked.question, gold, scenario=asked.scenario)
    return Answerer(solver, as_model(model), whole, prices or Prices(), Monitor(), check=check).solve()


@checks_types
def preview(
    questions: str | Path,
    model: Model | str = "",
    *,
    method: Method | None = None,
    columns: Mapping[str, str] | None = None,
    answers: KeyStyle | None = None,
    examples: str | Path | None = None,
    sampling: Sampling | None = None,
) -> Preview:
    """What `evaluate` would ask first, and which columns it would leave out. It spends nothing."""
    file = read_questions(questions, columns, answers)
    solver = with_examples(Solver(method or Method(), sampling or Sampling()), questions, file.questions, examples)
    return Preview.of(file, solver.prompt(file.questions[0], as_model(model).template()).text)


@checks_types
def evaluate(
    questions: str | Path,
    model: Model | str = "",
    *,
    method: Method | None = None,
    sampling: Sampling | None = None,
    limit: int | None = None,
    progress: Progress | None = None,
    columns: Mapping[str, str] | None = None,
    answers: KeyStyle | None = None,
    prices: Prices | None = None,
    examples: str | Path | None = None,
    check: bool = True,
    labels: Sequence[str] = (),
    extract: Extract | None = None,
) -> Evaluation:
    """Answer the first `limit` questions of a benchmark or file, or all. Calling it again resumes."""
    file = read_questions(questions, columns, answers)
    for loss in file.losses:
        warnings.warn(loss, stacklevel=2)
    solver = with_examples(_solver(method, sampling, labels, extract), questions, file.questions, examples)
    answerer = Answerer(solver, as_model(model), file.questions, prices or Prices(), Monitor(), check=check)
    with shown_progress("Questions") as bar:
        return answerer.evaluate(Path(questions).name, progress or bar, limit)


@checks_types
def fit_probe(evaluation: Evaluation, model: Model | str = "", *, progress: Progress = quiet) -> Trial:
    """Test what predicts that more branches change the answer, and keep a probe for `Method(probe=…)`."""
    check_trial(evaluation)
    model = as_model(model).embedded()
    gateway = Gateway(Prices(), Account("probes"), Monitor(progress))  # Only a local model can be probed.
    return run_trial(evaluation, gateway.connect(model.but(model=model.model or evaluation.solutions[0].model)))
