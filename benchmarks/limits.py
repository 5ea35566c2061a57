"""Whether the limit that `calibrate` is given holds on votes that it never saw, and what it then saves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.common import reference
from frugal_core import load_votes
from frugal_core.branching.recorded.ladder import Ladder
from frugal_core.branching.recorded.replay import Orders
from frugal_core.branching.recorded.votes import VotedQuestion
from frugal_core.branching.stopping import Schedule
from tests.support.votes import among_four, with_rare_ties

FULL, LIMITS, SMALL = 16, (0.3, 1), 30
SIMULATED_LOGS, FRESH_QUESTIONS = 100, 8000
Row = dict[str, object]
Simulate = Callable[[int, np.random.Generator], list[VotedQuestion]]


def tried(
    name: str, log: Sequence[VotedQuestion], fresh: Orders, schedule: Schedule = "waves", by_type: bool = False
) -> Iterator[Row]:
    """A row for each limit: what the settings that the log recommends do on the fresh votes."""
    ladder, full = Ladder(log, FULL, schedule), fresh.static(FULL)
    for points in LIMITS:
        method = ladder.choose(points / 100, by_type).method
        got = fresh.stop(method)
        changed, loss = 100 * got.changed.mean(), 100 * (full.correct - got.correct).mean()
        yield {
            "votes": name,
            "questions": len(log),
            "limit": points,
            "holds": changed <= points,
            "changed": changed,
            "loss": loss,
            "branches": got.branches.mean(),
        }


def part(question: VotedQuestion, numbers: Sequence[int]) -> VotedQuestion:
    answers, tokens = zip(*((question.answers[n], question.tokens[n]) for n in numbers), strict=True)
    return replace(question, answers=answers, tokens=tokens)


def published(rng: np.random.Generator) -> Iterator[Row]:
    """Each file gives five logs, with no vote in common. A small log is judged on all of its file's questions."""
    for file in sorted((reference() / "votes").glob("*.jsonl")):
        name, questions = "MATH-500" if "math500" in file.name else "AIME", load_votes(file)
        orders = [rng.permutation(len(question.answers)).tolist() for question in questions]
        for start in range(0, 5 * FULL, FULL):
            pairs = list(zip(questions, orders, strict=True))
            log = [part(question, order[start : start + FULL]) for question, order in pairs]
            rest = [part(question, order[:start] + order[start + FULL :]) for question, order in pairs]
            fresh = Orders(rest, FULL, repeats=max(30_000 // len(rest), 100), seed=1)
            yield from tried(name, log, fresh)
            yield from tried(f"{name}, race", log, fresh, "race")
            for _ in range(4 if len(log) > SMALL else 0):
                yield from tried(name, [log[n] for n in rng.choice(len(log), SMALL, replace=False)], fresh)


def of_three_types(count: int, rng: np.random.Generator) -> list[VotedQuestion]:
    spreads = {"easy": 0.005, "middling": 0.05, "hard": 0.4}
    return [each for name, spread in spreads.items() for each in among_four(count // 3, rng, spread, type=name)]


def simulated(
    name: str, simulate: Simulate, sizes: Sequence[int], schedule: Schedule = "waves", by_type: bool = False
) -> Iterator[Row]:
    """Each log is judged on new questions."""
    rng = np.random.default_rng(0)
    fresh = Orders(simulate(FRESH_QUESTIONS, rng), FULL)
    for size in sizes:
        for _ in range(SIMULATED_LOGS if size < 1000 else SIMULATED_LOGS // 5):
            yield from tried(name, simulate(size, rng), fresh, schedule, by_type)


def main() -> None:
    for rows in (
        published(np.random.default_rng(0)),
        simulated("four choices", among_four, (SMALL, 198)),
        simulated("four choices, race", among_four, (198,), "race"),
        simulated("rare ties", partial(with_rare_ties, share=0.03), (SMALL, 198)),
        simulated("three types, one setting", of_three_types, (1500,)),
        simulated("three types, by type", of_three_types, (1500,), by_type=True),
    ):
        groups = pd.DataFrame(rows).groupby(["votes", "questions", "limit"])
        table = groups.agg(
            logs=("holds", "size"),
            holds=("holds", "sum"),
            most_changed=("changed", "max"),
            most_lost=("loss", "max"),
            branches=("branches", "mean"),
            most_branches=("branches", "max"),
        )
        print(table.round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
