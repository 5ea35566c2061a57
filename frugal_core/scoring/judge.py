"""A model that answers a yes-or-no question about each reply."""

import re
from dataclasses import dataclass

from frugal_core.answers.thinking import after_thinking
from frugal_core.backends.protocol import Completion, Sampling
from frugal_core.rollouts.client import Client, Submitted
from frugal_core.rollouts.series import Sample, Series

_BRIEF = 8  # Tokens for a judge that doesn't think first.

_PROMPT = """Read this reply to a task, then answer the question about it.

<task>
{question}
</task>

<reply>
{reply}
</reply>

Question: {rubric}
Answer with one word, yes or no."""


@dataclass(frozen=True)
class Judge:
    client: Client
    question: str
    rubric: str

    def ask(self, reply: str) -> Submitted:
        """Rulings are stored like rollouts, so equal replies are judged once."""
        backend, stored = self.client.backend, self.client.store.rollouts
        message = _PROMPT.format(question=self.question, reply=reply.strip(), rubric=self.rubric)
        greedy = Sampling(temperature=0, max_tokens=0 if backend.template.thinks else _BRIEF)
        series = Series("ruling", backend.identity, backend.template.prompt(message), greedy)
        if (earlier := stored.get(series.key, 0)) and decision(earlier) is None:  # That was no result.
            stored.discard(series.key, 0)
        return self.client.submit(Sample(series, 0))


def decision(ruling: Completion) -> bool | None:
    """Yes, no, or None where the judge gave neither."""
    reply = after_thinking(ruling.text)
    still_thinking = ruling.tokens > _BRIEF and ruling.finish == "length" and reply == ruling.text
    word = re.search(r"\b(yes|no)\b", reply, re.I)
    if ruling.finish == "error" or still_thinking or not word:
        return None
    return word[1].lower() == "yes"
