"""Simulated votes."""

import numpy as np

from frugal_core.branching.recorded.votes import VotedQuestion


def voted(name, answers, gold="A", tokens=None, type=""):
    answers = tuple(map(str, answers))
    return VotedQuestion(str(name), gold, answers, tuple(tokens or [500] * len(answers)), (gold,), type=type)


def among_four(count, rng, spread=0.4, branches=16, type=""):
    """Each question has its own chances of A to D. The higher the `spread`, the more of them are close calls.

    A is right. Right branches are longer, which misleads a race.
    """
    questions = []
    for chances in rng.dirichlet([2.5 * spread, spread, spread / 2, spread / 2], count):
        answers = rng.choice(list("ABCD"), branches, p=chances)
        tokens = (rng.lognormal(6, 0.5, branches) * np.where(answers == "A", 1.3, 1)).astype(int).tolist()
        questions.append(voted(f"{type} {len(questions)}", answers, tokens=tokens, type=type))
    return questions


def with_rare_ties(count, rng, share, branches=16):
    """All branches agree, but on this share of the questions each is the toss of a coin. A log may well have none."""
    ties = rng.random(count) < share
    return [voted(n, rng.choice(list("AB" if tie else "A"), branches)) for n, tie in enumerate(ties)]
