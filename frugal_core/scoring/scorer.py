"""Gives each rollout its verdict."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from frugal_core.answers import GRADER_VERSION, equivalent, extract
from frugal_core.backends.protocol import Completion
from frugal_core.rollouts.store import Verdict
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.splitting import split
from frugal_core.traces.trace import SENTENCE_CHARACTERS, UNUSABLE

FAILED, NO_RULING = "failed", "no verdict"


class _Grade(NamedTuple):
    outcome: Literal[-1, 0, 1]
    answer: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Scorer:
    outcome: Outcome
    expected: str  # The gold answer, or the trace's own.

    def score(self, kept: str, rollout: Completion, earlier: Verdict | None = None) -> Verdict | None:
        """The verdict on a rollout that continues `kept`, or None if it takes a judge.

        A ruling was paid for, so that of an `earlier` verdict stands.
        """
        if grade := self._grade(kept, rollout):
            return _verdict(grade, rollout)
        if earlier and earlier.outcome != UNUSABLE:
            return _verdict(_Grade(earlier.outcome), rollout)
        return None

    def _grade(self, kept: str, rollout: Completion) -> _Grade | None:
        reply, cut_off = kept + rollout.text, rollout.finish == "length"
        if rollout.finish == "error":
            return _Grade(UNUSABLE, problem=FAILED)
        if self.outcome.kind in ("own", "gold"):
            answer, rule = extract(reply, cut_off)
            if answer is None:
                return _Grade(UNUSABLE, problem=rule)
            return _Grade(1 if equivalent(self.expected, answer) else 0, answer)
        if self.outcome.kind == "pattern" and re.search(self.outcome.pattern, reply):
            return _Grade(1)
        if cut_off:
            return _Grade(UNUSABLE, problem="cut off")
        return _Grade(0) if self.outcome.kind == "pattern" else None


def ruled(rollout: Completion, yes: bool | None) -> Verdict:
    """The verdict that a judge's ruling gives, or the lack of one."""
    if yes is None:
        return _verdict(_Grade(UNUSABLE, problem=NO_RULING), rollout)
    return _verdict(_Grade(1 if yes else 0), rollout)


def is_final(verdict: Verdict) -> bool:
    """Whether a new run can take a stored verdict as it is."""
    return verdict.grader == GRADER_VERSION and verdict.problem not in (FAILED, NO_RULING)


def _verdict(grade: _Grade, rollout: Completion) -> Verdict:
    opening = [] if rollout.finish == "error" else split(rollout.text[: 2 * SENTENCE_CHARACTERS])
    return Verdict(
        outcome=grade.outcome,
        answer=grade.answer[:SENTENCE_CHARACTERS],
        problem=grade.problem,
        tokens=rollout.tokens,
        sentence=opening[0].strip()[:SENTENCE_CHARACTERS] if opening else "",
        grader=GRADER_VERSION,
    )
