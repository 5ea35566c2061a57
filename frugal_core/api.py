"""The verbs of the Python API that put a model, a store and a method together."""

from pathlib import Path
from typing import NamedTuple

from frugal_core.anchors.budget import UNLIMITED, Budget
from frugal_core.anchors.live.experiment import TraceInput, prepare
from frugal_core.anchors.live.runs import LiveRun, run_live
from frugal_core.anchors.strategies import Strategy, resolve
from frugal_core.anchors.target import Target
from frugal_core.answers import equivalent, extract
from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Backend, Sampling
from frugal_core.branching.evaluation import Evaluation, run_evaluation
from frugal_core.branching.method import Method
from frugal_core.branching.solution import Solution
from frugal_core.branching.solver import Solver
from frugal_core.common.progress import Progress, quiet
from frugal_core.datasets.questions import load_questions
from frugal_core.rollouts.store import Store
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.prompts import INSTRUCTION


class Grade(NamedTuple):
    answer: str | None
    correct: bool
    rule: str


def _opened(model: Model | str) -> Backend:
    return (Model(model=model) if isinstance(model, str) else model).open()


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
    solver = Solver(_opened(model), method or Method(), sampling or Sampling(), Store())
    return solver.solve_and_save(question, gold)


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
    loaded, method = load_questions(questions), method or Method()
    # With several branches a question, the signals are recorded for the Branching page to replay.
    solver = Solver(_opened(model), method, sampling or Sampling(), Store(), always_signals=method.max_branches > 1)
    return run_evaluation(solver, Path(questions).name, loaded, limit, progress)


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
) -> LiveRun:
    """Find the shifts in `text`, or in a trace that the model writes. Calling it again resumes."""
    chosen, backend, store = resolve(strategy), _opened(model), Store()
    judging = None if judge is None else _opened(judge)
    draft = TraceInput(question, text, instruction)
    subject = prepare(backend, draft, outcome or Outcome(), sampling or Sampling(), rollouts, store, judging)
    return run_live(
        subject, backend, store, chosen, target or Target(kind="shift"), budget, judge=judging, forced=forced
    )
