"""A language model puts each sentence in one of the user's categories."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from frugal_core.analysis.tagging.assigning import categorise, tag_name, uncategorised
from frugal_core.backends.protocol import Sampling
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count, shorten
from frugal_core.common.keys import key_of
from frugal_core.common.progress import Progress, quiet
from frugal_core.common.thinking import COMMON, Thinking
from frugal_core.rollouts.batch import run_each
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.gateway import Account
from frugal_core.rollouts.series import Sample, Series
from frugal_core.traces.trace import Trace

# The eight kinds of sentence of Thought Anchors (Bogdan, Macar, Nanda, Conmy), in our words.
CATEGORIES = {
    "problem_setup": "restates or makes sense of the task",
    "plan_generation": "says what to do next, or chooses an approach",
    "fact_retrieval": "recalls a fact, a formula or a detail of the task",
    "active_computation": "works out a step",
    "result_consolidation": "gathers or sums up results so far",
    "uncertainty_management": "doubts, reconsiders or backs up",
    "self_checking": "checks an earlier step",
    "final_answer_emission": "states the final answer",
}
_BRIEF = 24  # Tokens for a model that doesn't think first.
_CONTEXT = 2  # Sentences before the one to tag.

_PROMPT = """Below is part of some reasoning about a task. Say which category its last sentence belongs to.

Categories:
{categories}

Task: {question}

Earlier sentences: {before}

Last sentence: {sentence}

Reply with the name of one category and nothing else."""


class Tagged(NamedTuple):
    """How many sentences a model tagged, and for how many it gave no one category."""

    sentences: int
    unclear: int  # The model's reply named no category, or several. These stay as they were.

    def __str__(self) -> str:
        unclear = f" For {self.unclear:,} more, the model failed or named no one category." if self.unclear else ""
        return f"Tagged {count(self.sentences, 'sentence')}.{unclear}"


def read_categories(lines: Iterable[str]) -> dict[str, str]:
    """Each category's meaning by its name, from lines such as `plan: says what to do next`."""
    parts = (re.split("[:=]", line, maxsplit=1) for line in lines if line.strip())
    return {tag_name(name): "".join(meaning).strip() for name, *meaning in parts}


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def category_in(reply: str, names: Iterable[str], thinking: Thinking = COMMON) -> str | None:
    if thinking.is_open(reply):
        return None
    said = _words(thinking.conclusion(reply))
    named = [name for name in names if f" {_words(name)} " in f" {said} "]
    # `not planning` names itself, and not `planning` as well.
    longest = [name for name in named if not any(_words(name) in _words(other) for other in named if other != name)]
    return longest[0] if len(longest) == 1 else None


def account_of(traces: Sequence[Trace]) -> Account:
    return Account(key_of("tags", [trace.id for trace in traces]))


def tag_by_model(
    traces: Sequence[Trace],
    categories: Mapping[str, str],
    client: Client,
    again: bool = False,
    progress: Progress = quiet,
) -> Tagged:
    """Have a model put each sentence in a category. Replies are stored, so after a stop nothing is bought twice."""
    if len(categories) < 2:
        raise FrugalError("Give at least two categories. One may be `other`.")
    template = client.template
    greedy = Sampling(temperature=0, max_tokens=0 if template.thinks else _BRIEF)
    listed = "\n".join(f"- {name}: {meaning}" if meaning else f"- {name}" for name, meaning in categories.items())

    def tag(trace: Trace, task: Client) -> Tagged:
        texts, wanted = (
            [chunk.text.strip() for chunk in trace.all_chunks],
            {c.index for c in uncategorised(trace, again)},
        )
        asked = dict[int, Series]()
        for place, chunk in enumerate(trace.all_chunks):
            if chunk.index in wanted:
                before = " ".join(texts[max(0, place - _CONTEXT) : place]) or "(none)"
                question = shorten(trace.question, 1000)
                message = _PROMPT.format(categories=listed, question=question, before=before, sentence=texts[place])
                asked[chunk.index] = Series("tag", client.identity, template.prompt(message), greedy)
        replies = {sample.series: reply for sample, reply in task.draw(Sample(each, 0) for each in {*asked.values()})}
        names = {
            index: name
            for index, series in asked.items()
            if replies[series].finish != "error"
            and (name := category_in(replies[series].text, categories, template.thinking.after_prompt(series.prompt)))
        }
        categorise(trace, names, client.backend.name)
        return Tagged(len(names), len(asked) - len(names))

    results = run_each(traces, tag, client, lambda done: progress(len(done), len(traces), "Tagging"))
    if errors := [result for result in results if isinstance(result, FrugalError)]:
        raise FrugalError(f"{len(errors)} of {len(traces)} traces couldn't be tagged. {errors[0]}")
    done = [result for result in results if isinstance(result, Tagged)]
    return Tagged(sum(each.sentences for each in done), sum(each.unclear for each in done))
