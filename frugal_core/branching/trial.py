"""Does anything known before sampling predict where more branches change the answer?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.probes import held_out_scores, keep_probe, state_of
from frugal_core.branching.recorded.votes import VotedQuestion, from_evaluation
from frugal_core.branching.signals import SIGNALS
from frugal_core.branching.solver import Solver
from frugal_core.common.arrays import Flags, Floats
from frugal_core.common.errors import FrugalError
from frugal_core.common.statistics import auroc
from frugal_core.rollouts.client import Client
from frugal_core.traces.question import Question

FEWEST_QUESTIONS = 20


def dissent_of(questions: Sequence[VotedQuestion]) -> Floats:
    """For each question, the chance that a single branch doesn't give the whole vote's answer."""
    leaders = [max(Counter(filter(None, question.answers)).values(), default=0) for question in questions]
    return np.array([1 - votes / len(question.answers) for votes, question in zip(leaders, questions, strict=True)])


def _is_wrong(question: VotedQuestion) -> bool:
    leader = Counter(filter(None, question.answers)).most_common(1)
    return not leader or leader[0][0] not in question.right


def trial_table(questions: Sequence[VotedQuestion], learnt: Mapping[str, Floats] | None = None) -> pd.DataFrame:
    """A row for each predictor and target. Only `learnt` scores are fitted, and they must be held-out ones."""
    predictors = {"question length": np.array([len(question.title) for question in questions], float)}
    if all(question.signals for question in questions):
        signals = [question.signals for question in questions if question.signals]
        predictors |= {name: np.array([each.percentiles[name] for each in signals]) for name in SIGNALS}
        predictors["all signals"] = np.mean([predictors[name] for name in SIGNALS], 0)
    targets: dict[str, Flags] = {
        "more branches change the answer": dissent_of(questions) >= 0.5,
        "the vote is wrong": np.array([_is_wrong(question) for question in questions]),
    }
    rows = [
        (target, int(positive.sum()), name, *(auroc(scores, positive) or [np.nan] * 3))
        for target, positive in targets.items()
        for name, scores in {**predictors, **(learnt or {})}.items()
    ]
    return pd.DataFrame(rows, columns=["target", "questions", "predictor", "auroc", "low", "high"])


class Trial(NamedTuple):
    """How well each predictor foretells where branches disagree, and the probe that was fitted."""

    table: pd.DataFrame
    probe: str  # The id of one fitted on all the questions.


def check_trial(evaluation: Evaluation) -> list[VotedQuestion]:
    """The evaluation's votes. It refuses an evaluation with too few questions or branches to fit a probe."""
    questions = from_evaluation(evaluation)
    if len({each.title for each in questions}) < FEWEST_QUESTIONS or len(questions[0].answers) < 3:
        raise FrugalError(f"A probe needs at least {FEWEST_QUESTIONS} questions, with three branches each.")
    return questions


def run_trial(evaluation: Evaluation, client: Client) -> Trial:
    """Test the predictors on an evaluation, and fit a probe. It reads each prompt once, and samples nothing."""
    questions, first, states = check_trial(evaluation), evaluation.solutions[0], list[list[float]]()
    if first.model != client.backend.name:
        raise FrugalError(f"{evaluation.name} was answered by {first.model}, not by {client.backend.name}.")
    solver = Solver(first.method, first.sampling.to_repeat(), examples=evaluation.examples)
    for solution in evaluation.solutions:
        client.monitor.progress(len(states), len(questions), "Reading the prompts")
        prompt = solver.prompt(Question(solution.question, scenario=solution.scenario), client.template)
        states.append(state_of(prompt.text, client))
    table, dissent = np.array(states), dissent_of(questions)
    scores = held_out_scores(table, dissent, [question.title for question in questions])
    return Trial(trial_table(questions, {"probe": scores}), keep_probe(first.model, table, dissent))
