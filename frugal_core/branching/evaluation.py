"""A set of questions answered with one method, saved a question at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from frugal_core.branching.solution import Solution
from frugal_core.branching.solver import STOPPED, Solver
from frugal_core.branching.statistics import wilson
from frugal_core.common.documents import Format
from frugal_core.common.errors import FrugalError
from frugal_core.common.progress import Progress, quiet
from frugal_core.rollouts.store import Store, key_of
from frugal_core.traces.question import Question


@dataclass(frozen=True)
class Evaluation:
    name: str
    solutions: tuple[Solution, ...]

    def __post_init__(self) -> None:
        if not self.solutions:
            raise FrugalError(f"No question of {self.name} has been answered.")

    @property
    def accuracy(self) -> float:
        return fmean(bool(solution.correct) for solution in self.solutions)

    def summary(self) -> dict[str, object]:
        """Accuracy with its 95% Wilson interval, and what it cost."""
        solutions = self.solutions
        return {
            "name": self.name,
            "model": solutions[0].model,
            "mode": solutions[0].method.mode,
            "questions": len(solutions),
            "accuracy": self.accuracy,
            "interval": wilson(self.accuracy, len(solutions)),
            "mean_branches": fmean(len(solution.branches) for solution in solutions),
            "mean_tokens": fmean(solution.tokens for solution in solutions),
            "abstained": sum(branch.answer is None for solution in solutions for branch in solution.branches),
            "seconds": sum(solution.seconds for solution in solutions),
        }


EVALUATION = Format("frugal-evaluation", 1, Evaluation)


def run_evaluation(
    solver: Solver, name: str, questions: Sequence[Question], limit: int | None = None, progress: Progress = quiet
) -> Evaluation:
    """The same model, settings and questions resume where they left off, whatever the limit was."""
    settings = {"method": solver.method.model_dump(mode="json"), "sampling": solver.sampling.model_dump(mode="json")}
    id = key_of("eval", solver.backend.identity, settings, [(q.text, q.gold) for q in questions])
    solver.store.save("eval", id, name, {"model": solver.backend.name, **settings})
    saved, chosen, solutions = solver.store.items(id), questions[:limit], list[Solution]()
    for number, question in enumerate(chosen):
        if number in saved:
            solution = Solution.parse(saved[number])
        elif (solution := solver.solve(question.text, question.gold)).reason == STOPPED:
            break
        else:
            solver.store.add(id, number, solution.dump())
        solutions.append(solution)
        progress(number + 1, len(chosen), f"{sum(bool(s.correct) for s in solutions)} of {number + 1} right")
    return Evaluation(name, tuple(solutions))


def saved_evaluation(store: Store, id: str, name: str) -> Evaluation:
    return Evaluation(name, tuple(map(Solution.parse, store.items(id).values())))
