"""Recorded votes: the answers that a model gave to each question, ready to replay."""

from dataclasses import dataclass, replace

from frugal_core.answers.extraction import NEVER_CLOSED, Answer
from frugal_core.answers.extractor import RULES_ALONE, Extractor, early_votes
from frugal_core.answers.grouping import equivalents, spellings
from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.signals import Signals
from frugal_core.branching.solution import Solution
from frugal_core.common.errors import FrugalError


@dataclass(frozen=True)
class VotedQuestion:
    """One question with the answers that its recorded branches gave."""

    title: str
    gold: str  # Empty where it is unknown.
    answers: tuple[str, ...]  # A branch each, with equivalent answers spelt alike. Empty abstains.
    tokens: tuple[int, ...]  # 0 where it wasn't recorded.
    right: tuple[str, ...]
    signals: Signals | None = None
    type: str = ""  # Empty where the file has no column for it.
    problem: str = ""  # What its votes share with another model's on the same question, if not the title.
    labels: tuple[str, ...] = ()  # The only answers that counted, if there was such a list.
    early: tuple[str | None, ...] = ()  # The answers while stray numbers still vote: see `early_votes`.

    def by_meaning(self) -> "VotedQuestion":
        names = spellings(answer for answer in (*self.answers, *self.early) if answer)
        right = tuple(equivalents(self.gold, list(dict.fromkeys(names.values())))) if self.gold else ()
        early = tuple(answer and names[answer] for answer in self.early)
        return replace(self, answers=tuple(names.get(a, "") for a in self.answers), right=right, early=early)


def _read_again(solution: Solution, extractor: Extractor) -> Solution:
    """The solution with its answers read again by `extractor`.

    An older solution doesn't say that its prompt opened the thinking, so a branch that ended unread stays so.
    """
    branches = []
    for branch in solution.branches:
        if branch.answer is not None or (branch.finish == "end" and branch.rule != NEVER_CLOSED):
            answer, rule = extractor.answer(branch.text, branch.finish == "length", (), solution.thinking)
            branch = replace(branch, answer=answer, rule=rule)
        branches.append(branch)
    method, right = solution.method.but(labels=extractor.labels), (extractor.gold(solution.gold or ""),)
    return replace(solution, method=method, branches=tuple(branches), vote=method.vote(branches), right_answers=right)


def _without_failures(solution: Solution) -> Solution:
    """The solution without its failed branches, since a branch that the model never wrote is no abstention."""
    if not solution.failures:
        return solution
    written = tuple(branch for branch in solution.branches if branch.finish != "error")
    return replace(solution, branches=written, vote=solution.method.vote(written))


def from_evaluation(evaluation: Evaluation, extractor: Extractor = RULES_ALONE) -> list[VotedQuestion]:
    """A static evaluation's votes, with the answers that it recorded unless labels or a function say what counts."""
    if evaluation.solutions[0].method.mode != "static":
        raise FrugalError(
            f"{evaluation.name} stopped early on some questions, so it can't be replayed. Use --mode static."
        )
    questions = []
    for recorded in evaluation.solutions:
        solution = _without_failures(_read_again(recorded, extractor) if extractor.is_exact else recorded)
        names = ["", *(group.answer for group in solution.vote.groups)]
        answers = tuple(names[code] for code in solution.vote.codes(len(solution.branches)))
        tokens = tuple(branch.tokens for branch in solution.branches)
        questions.append(
            VotedQuestion(
                title=solution.question,
                gold=solution.gold or "",
                answers=answers,
                tokens=tokens,
                right=solution.right_answers,
                signals=solution.signals,
                type=solution.type,
                labels=solution.method.labels,
                early=early_votes([Answer(branch.answer, branch.rule) for branch in solution.branches]),
            )
        )
    return [question.by_meaning() if question.early else question for question in questions]
