"""The verbs of the Python API that put a model, a store and a method together."""

from pathlib import Path
from typing import NamedTuple

from frugal_core.anchors.budget import UNLIMITED, Budget
from frugal_core.anchors.live.runs import LiveRun, LiveRunner, only
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.anchors.strategies import Strategy, resolve
from frugal_core.anchors.target import SHIFT, Target
from frugal_core.answers import equivalent, extract
from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Sampling
from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.evaluator import run_evaluation
from frugal_core.branching.method import Method
from frugal_core.branching.solution import Solution
from frugal_core.branching.solver import Solver
from frugal_core.common.progress import Progress, quiet
from frugal_core.datasets.questions import load_questions
from frugal_core.rollouts.client import connect
from frugal_core.rollouts.monitor import Monitor
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.prompts import INSTRUCTION
from frugal_core.traces.question import Question


class Grade(NamedTuple):
    answer: str | None
    correct: bool
    rule: str


def _as_model(model: Model | str) -> Model:
    return Model(model=model) if isinstance(model, str) else model


def grade(text: str, gold: str) -> Grade:
    """Extract a text's final answer and compare it with the gold one."""
    answer, rule = extract(text)
    return Grade(answer, answer is not None and equivalent(gold.rpartition("####")[2], answer), rule)


def solve(
    question: str,
    model: Model | str = "",
    *,
    method: Method | None = None,
    sampling: Sampling | None = None,
    gold: str | None = None,
) -> Solution:
    """Answer one question, and save the run."""
    client = connect(_as_model(model), Monitor())
    solver = Solver(method or Method(), sampling or Sampling()).calibrated(client)
    return solver.solve_and_save(Question(question, gold), client)


def evaluate(
    questions: str | Path,
    model: Model | str = "",
    *,
    method: Method | None = None,
    sampling: Sampling | None = None,
    limit: int | None = None,
    progress: Progress = quiet,
) -> Evaluation:
    """Answer the first `limit` questions of a benchmark or file, or all. Calling it again resumes."""
    loaded, solver = load_questions(questions), Solver(method or Method(), sampling or Sampling())
    return run_evaluation(Path(questions).name, loaded, solver, connect(_as_model(model), Monitor(progress)), limit)


def trace(
    question: str,
    model: Model | str = "",
    *,
    text: str = "",
    outcome: Outcome | None = None,
    strategy: Strategy | str = "bayes",
    target: Target | None = None,
    budget: Budget = UNLIMITED,
    sampling: Sampling | None = None,
    rollouts: int = 100,
    instruction: str = INSTRUCTION,
    judge: Model | str | None = None,
    forced: bool = False,
    confirm: int = 0,
) -> LiveRun:
    """Find the shifts in `text`, or in a trace that the model writes. Calling it again resumes."""
    setup = Setup(
        model=_as_model(model),
        judge=None if judge is None else _as_model(judge),
        sampling=sampling or Sampling(),
        rollouts=rollouts,
        forced=forced,
        confirm=confirm,
        strategy=resolve(strategy),
        target=target or SHIFT,
        budget=budget,
    )
    given = TraceInput(question, text, instruction, outcome=outcome or Outcome())
    monitor = Monitor()
    result = only(LiveRunner(setup, monitor).run([given]))
    for warning in result.warnings:
        monitor.warn(warning)
    return result
