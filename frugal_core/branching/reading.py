"""A model finds the answer of a branch, where the rules find none or are unsure."""

import re
from dataclasses import replace

from frugal_core.answers import UNSURE
from frugal_core.answers.choices import LETTERS, Choices
from frugal_core.answers.extractor import Extractor
from frugal_core.answers.notation import canonical
from frugal_core.answers.units import split_unit
from frugal_core.backends.protocol import Completion, Sampling
from frugal_core.branching.voting import Branch
from frugal_core.common.thinking import Thinking
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.series import Series

_ENDING = 2000  # Characters of the reply that the model is shown.
_ROOM, _ROOM_TO_THINK = 32, 2048
_ASK = """Question: {question}

Someone replied:
<reply>
{reply}
</reply>

Don't solve the question. Copy the final answer that this reply gives, as "The answer is ...".
If it gives none, write "None"."""


def needs_reading(branch: Branch, thinking: Thinking) -> bool:
    """Whether a model should look for the branch's answer, because the rules found none or are unsure.

    A branch that never got to its end has no final answer to find.
    """
    is_whole = branch.finish == "end" and not thinking.is_open(branch.text)
    return is_whole and bool(branch.text.strip()) and branch.sureness <= UNSURE


def reading_series(question: str, branch: Branch, thinking: Thinking, client: Client) -> Series:
    template = client.template
    reply = thinking.conclusion(branch.text)[-_ENDING:].replace("</reply>", "").strip()
    prompt = template.prompt(_ASK.format(question=question, reply=reply))
    room = _ROOM_TO_THINK if template.thinks else _ROOM
    return Series("reading", client.identity, prompt, Sampling(temperature=0, max_tokens=room))


def _bare(text: str) -> str:
    return re.sub(r"[$*{}]|(?<=\d),(?=\d{3})", "", " ".join(text.split())).casefold()


def with_reading(
    branch: Branch, prompt: str, reading: Completion, choices: Choices, extractor: Extractor, thinking: Thinking
) -> Branch:
    """The branch with the answer that a model read from it.

    That answer counts only if it stands in the branch. Otherwise the model may have solved the question itself.
    """
    branch = replace(branch, reading_tokens=reading.tokens)
    if reading.finish == "error":
        return branch
    found = extractor.answer(reading.text, reading.finish == "length", choices, thinking.after_prompt(prompt)).value
    if found is None or found.casefold() == "none":
        return branch
    number = split_unit(canonical(found))[0]  # The model may give it a noun that the reply doesn't.
    wordings = [
        found,
        number or found,
        *(choice for letter, choice in zip(LETTERS, choices, strict=False) if letter == found),
    ]
    reply = _bare(thinking.conclusion(branch.text))
    if any(re.search(rf"(?<![\w.]){re.escape(_bare(words))}(?!\w|\.\d)", reply) for words in wordings):
        return replace(branch, answer=found, rule="model")
    return branch
