"""Branches, and the vote over their answers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from frugal_core.answers import Answer
from frugal_core.answers.choices import Choices
from frugal_core.answers.extractor import RULES_ALONE, Extractor, as_vote, votes_of
from frugal_core.backends.protocol import Completion, Finish
from frugal_core.branching.tally import Tally, tally
from frugal_core.common.errors import FrugalError
from frugal_core.common.thinking import COMMON, Thinking

CANCELLED, ENDED_EARLY = "cancelled", "ended early"  # Why a branch has no answer.


@dataclass(frozen=True)
class Branch:
    """One reasoning path for a question, with the answer that was found in it."""

    text: str
    finish: Finish | None = None  # None while it is being written, or if it was stopped or cancelled first.
    tokens: int = 0
    logprob: float | None = None
    answer: str | None = None
    rule: str = ""  # What found the answer, or why there is none.
    start: int | None = None  # The wait, in tokens, before it was started. The first release didn't record it.
    reading_tokens: int = 0  # Those that a model spent on finding its answer.
    cause: str = ""  # What cut it off, if that wasn't the limit on tokens.

    @property
    def sureness(self) -> float:
        return Answer(self.answer, self.rule).sureness

    @property
    def probability(self) -> float | None:
        """The geometric mean of its tokens' probabilities, if they are known."""
        return None if self.logprob is None else math.exp(self.logprob)

    @classmethod
    def of(
        cls,
        completion: Completion,
        thinking: Thinking = COMMON,
        choices: Choices = (),
        is_chat: bool = False,
        extractor: Extractor = RULES_ALONE,
    ) -> "Branch":
        """The branch that a completion makes, with its answer read.

        `is_chat` says that it is from a chat endpoint, which may return cut-off thinking as if it were the reply.
        """
        if completion.finish == "error":
            return cls(completion.text, "error", completion.tokens, rule="failed")
        if completion.is_empty:
            return cls("The reply was empty.", "error", completion.tokens, rule="empty")
        text, cut_off = completion.text, completion.finish == "length"
        may_be_thinking = is_chat and cut_off and thinking.conclusion(text) == text
        answer, rule = (
            Answer(None, "cut off") if may_be_thinking else extractor.answer(text, cut_off, choices, thinking)
        )
        return cls(
            completion.text,
            completion.finish,
            completion.tokens,
            completion.logprob,
            answer=answer,
            rule=completion.cause if completion.cause and answer is None else rule,
            cause=completion.cause,
        )


@dataclass(frozen=True)
class Group:
    """The branches whose answers are equivalent."""

    answer: str
    members: tuple[int, ...]
    weight: float


@dataclass(frozen=True)
class Vote:
    """The result of a vote: the branches grouped by their answers."""

    groups: tuple[Group, ...]  # The winner first. Of equals, the answer given first.
    confidence: float | None  # The winner's share of the branches that were written to their end.
    dropped: tuple[int, ...] = ()  # Those that gave an answer, but with too little confidence to vote.

    @property
    def answer(self) -> str | None:
        return self.groups[0].answer if self.groups else None

    @property
    def tied(self) -> bool:
        return len(self.groups) > 1 and math.isclose(self.groups[0].weight, self.groups[1].weight)

    def codes(self, branches: int) -> list[int]:
        """For each branch, its group's rank from 1, or 0 if it abstains."""
        ranks = {member: rank for rank, group in enumerate(self.groups, 1) for member in group.members}
        return [ranks.get(number, 0) for number in range(branches)]

    def tally(self, order: Sequence[int]) -> Tally:
        """The vote's state, as a stopping rule sees it, once the branches with these numbers have come in."""
        codes = self.codes(max(order, default=0) + 1)
        return _last_tally(tuple(codes[number] for number in order))


@lru_cache(maxsize=4096)  # Most votes go in one of a few ways.
def _last_tally(answers: tuple[int, ...]) -> Tally:
    return tally(np.array([answers], int))[:, -1]


def _least_confident(branches: Sequence[Branch], keep: float) -> tuple[int, ...]:
    known = {n: b.logprob for n, b in enumerate(branches) if b.answer is not None and b.logprob is not None}
    ranked = sorted(known, key=lambda number: -known[number])
    return tuple(sorted(ranked[math.ceil(round(keep * len(ranked), 9)) :]))


def vote(branches: Sequence[Branch], weighted: bool = False, *, by_sureness: bool = False, keep: float = 1) -> Vote:
    """Count the branches' answers. `keep` is the share of them that vote: those whose tokens were likeliest."""

    def weight(branch: Branch) -> float:
        return (math.exp(branch.logprob or 0) if weighted else 1.0) * (branch.sureness if by_sureness else 1)

    names = votes_of([Answer(branch.answer, branch.rule) for branch in branches])
    dropped, members = _least_confident(branches, keep), dict[str, list[int]]()
    for number, name in enumerate(names):
        if name and number not in dropped:
            members.setdefault(name, []).append(number)
    groups = [Group(answer, tuple(own), sum(weight(branches[n]) for n in own)) for answer, own in members.items()]
    groups.sort(key=lambda group: -group.weight)
    finished = len([branch for branch in branches if branch.finish not in (None, "error")]) - len(dropped)
    return Vote(tuple(groups), len(groups[0].members) / finished if groups else None, dropped)


def vote_on(answers: Iterable[object]) -> Vote:
    """A plain vote over a user's own answers: values of any kind, None to abstain, or what `read_answer` gave."""
    if isinstance(answers, str):
        raise FrugalError("Give a list of answers, and not one text.")
    given = (each if isinstance(each, Answer) else Answer(as_vote(each) or None, "") for each in answers)
    return vote([Branch("", "end", answer=value, rule=rule) for value, rule in given])


def winner(answers: Iterable[object]) -> str | None:
    """The answer with the most votes, where equivalent ones vote together. Of equals, that which was given first."""
    return vote_on(answers).answer
