"""What counts as an answer in a vote: whatever the rules find, one of some labels, or what a user's function says."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from frugal_core.answers.choices import Choices, as_choice, is_right
from frugal_core.answers.doubts import Unsure
from frugal_core.answers.extraction import BROKEN_CALL, CALL, FUNCTION, LISTED, NEVER_CLOSED, Answer, extract
from frugal_core.answers.grouping import spellings
from frugal_core.answers.guesses import BOLD, LABEL, LAST_NUMBER
from frugal_core.answers.labels import Labels, as_label, listed_label
from frugal_core.answers.markup import without_tokens
from frugal_core.common.errors import FrugalError
from frugal_core.common.thinking import COMMON, Thinking

Extract = Callable[[str], object]  # From a reply without its thinking to its answer, or to None if it has none.
STRAY = "stray number"


def checked_labels(labels: str | Iterable[object]) -> Labels:
    """The labels in a list, or in text such as `fraud, not fraud`. A lone label or a repeated one is an error."""
    listed = tuple(filter(None, map(as_vote, labels.split(",") if isinstance(labels, str) else labels)))
    if len(listed) == 1:
        raise FrugalError(f"A vote needs at least two labels, with commas between them, and not only {listed[0]!r}.")
    if twice := [label for label in listed if listed.count(label) > 1]:
        raise FrugalError(f"The label {twice[0]!r} is listed twice.")
    return listed


def as_vote(value: Any) -> str:
    """Any value as the text that it votes for. Empty abstains."""
    if isinstance(value, set | frozenset):
        value = sorted(map(as_vote, value))
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


@dataclass(frozen=True)
class Extractor:
    """How a reply's answer is read: as one of the labels, by the function, or with neither by the built-in rules."""

    labels: Labels = ()
    function: Extract | None = None

    def __post_init__(self) -> None:
        if not (self.function is None or callable(self.function)):
            raise FrugalError(f"extract= takes a function from a reply to its answer, not {self.function!r:.60}.")
        if self.labels and self.function:
            raise FrugalError("Give labels, or a function as extract=, but not both.")

    @property
    def is_exact(self) -> bool:
        """Whether its answers are the same only when they are spelt alike. By meaning, `yes` would be `true`."""
        return bool(self.labels or self.function)

    def answer(self, text: str, cut_off: bool = False, choices: Choices = (), thinking: Thinking = COMMON) -> Answer:
        if not self.is_exact:
            return extract(text, cut_off, choices, thinking)
        if thinking.is_open(text) or (cut_off and self.function):
            return Answer(None, "cut off" if cut_off else NEVER_CLOSED)
        reply = thinking.conclusion(text)
        if self.function:
            return Answer(as_vote(self.function(reply.strip())) or None, FUNCTION)
        try:
            return Answer(listed_label(without_tokens(reply).strip(), self.labels, cut_off), LISTED)
        except Unsure as unsure:
            return Answer(None, "cut off" if cut_off else str(unsure))

    def gold(self, gold: str, choices: Choices = ()) -> str:
        """A gold answer, spelt as the label or the choice that it is."""
        return (as_label(gold, self.labels) or gold) if self.is_exact else as_choice(gold, choices)

    def is_right(self, answer: str, gold: str, choices: Choices = ()) -> bool | None:
        return answer == self.gold(gold) if self.is_exact else is_right(answer, gold, choices)


RULES_ALONE = Extractor()


def _is_statement(answer: Answer) -> bool:
    return answer.rule in (LABEL, CALL, BROKEN_CALL)


def _is_stray(answer: Answer) -> bool:
    return answer.rule == LAST_NUMBER or (answer.rule == BOLD and any(map(str.isdigit, answer.value or "")))


def without_strays(answers: Sequence[Answer]) -> list[Answer]:
    """The answers to one question, without stray numbers.

    Where one reply states a label or makes a call, a number that another only ends on is no answer.
    """
    if not any(map(_is_statement, answers)):
        return list(answers)
    return [Answer(None, STRAY) if _is_stray(answer) else answer for answer in answers]


def early_votes(answers: Sequence[Answer]) -> tuple[str | None, ...]:
    """What each answer votes for until a label or a call has come in. Labels and calls themselves are None.

    The result is empty if their coming in makes no difference.
    """
    if without_strays(answers) == list(answers):
        return ()
    return tuple(None if _is_statement(answer) else answer.value or "" for answer in answers)


def votes_of(answers: Sequence[Answer]) -> list[str]:
    """What each answer to one question votes for, with equivalent ones spelt as the first of them. Empty abstains."""
    answers = without_strays(answers)
    names = spellings(value for value, rule in answers if value and rule not in (LISTED, FUNCTION))
    return [(value if rule in (LISTED, FUNCTION) else names[value]) if value else "" for value, rule in answers]
