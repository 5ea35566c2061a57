"""Solutions and evaluations in a sentence."""

from statistics import fmean

from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.solution import Solution
from frugal_core.common.formatting import count, duration, percent
from frugal_core.common.statistics import wilson


def answer_sentence(solution: Solution) -> str:
    vote, finished = solution.vote, sum(branch.finish is not None for branch in solution.branches)
    if not vote.groups:
        return "No branch gave an answer." if solution.reason else "No branch has an answer yet."
    sentence = f"{vote.answer}, by {len(vote.groups[0].members)} of {count(finished, 'branch')}"
    if vote.tied:
        sentence += f", tied with {vote.groups[1].answer}, which came later"
    if solution.gold is not None:
        sentence += ": right" if solution.correct else f": wrong, it is {solution.gold}"
    return f"{'The answer is' if solution.reason else 'Leading so far:'} {sentence}."


def evaluation_sentence(evaluation: Evaluation) -> str:
    solutions = evaluation.solutions
    low, high = wilson(evaluation.accuracy, len(solutions))
    return (
        f"{percent(evaluation.accuracy)} right (95% interval {percent(low)} to {percent(high)}) on "
        f"{count(len(solutions), 'question')}, with {fmean(len(s.branches) for s in solutions):.1f} branches and "
        f"{fmean(s.tokens for s in solutions):,.0f} tokens a question, "
        f"in {duration(sum(s.seconds for s in solutions))}."
    )
