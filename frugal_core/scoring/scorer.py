"""Gives each reply its verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from frugal_core.answers import equivalent, extract
from frugal_core.backends.protocol import Backend, Completion, Listener, Sampling
from frugal_core.scoring.outcome import Outcome


class Verdict(NamedTuple):
    outcome: Literal[-1, 0, 1]  # −1 can't be scored.
    answer: str = ""
    problem: str = ""


_JUDGE_PROMPT = """Read this reply to a task, then answer the question about it.

<task>
{question}
</task>

<reply>
{reply}
</reply>

Question: {rubric}
Answer with one word, yes or no."""


@dataclass(frozen=True)
class Scorer:
    outcome: Outcome
    question: str
    expected: str  # The gold answer, or the trace's own.
    judge: Backend | None = None

    def score(self, replies: Sequence[Completion], listener: Listener | None = None) -> list[Verdict | None]:
        """Each text is a whole reply, with the part of the trace that it kept. None where judging was stopped."""
        verdicts: list[Verdict | None] = [self._at_once(reply) for reply in replies]
        if self.judge and (waiting := [number for number, verdict in enumerate(verdicts) if verdict is None]):
            template = self.judge.template
            greedy = Sampling(temperature=0, max_tokens=0 if template.thinks else 8)
            messages = (
                _JUDGE_PROMPT.format(question=self.question, reply=replies[n].text.strip(), rubric=self.outcome.rubric)
                for n in waiting
            )
            rulings = self.judge.generate(
                [greedy.request(template.prompt(message), 0) for message in messages], greedy, listener
            )
            for number, ruling in zip(waiting, rulings, strict=True):
                verdicts[number] = _ruled(ruling) if ruling else None
        return verdicts

    def _at_once(self, reply: Completion) -> Verdict | None:
        cut_off = reply.finish == "length"
        if reply.finish == "error":
            return Verdict(-1, problem="failed")
        if self.outcome.kind == "pattern" and re.search(self.outcome.pattern, reply.text):
            return Verdict(1)
        if self.outcome.kind in ("pattern", "judge"):
            return Verdict(-1, problem="cut off") if cut_off else Verdict(0) if self.outcome.kind == "pattern" else None
        answer, rule = extract(reply.text, cut_off)
        return (
            Verdict(-1, problem=rule)
            if answer is None
            else Verdict(1 if equivalent(self.expected, answer) else 0, answer)
        )


def _ruled(ruling: Completion) -> Verdict:
    unfinished = ruling.finish == "error" or (
        ruling.tokens > 8 and ruling.finish == "length" and "</think>" not in ruling.text
    )
    word = re.search(r"\b(yes|no)\b", ruling.text.rpartition("</think>")[2], re.I)
    return (
        Verdict(-1, problem="no verdict") if unfinished or not word else Verdict(1 if word[1].lower() == "yes" else 0)
    )
