"""The answers of recorded branches. A whole reply has its answer extracted, and a bare answer stands as it is."""

import re
from collections.abc import Sequence

from frugal_core.answers import Answer, extract
from frugal_core.answers.choices import Choices, as_choice
from frugal_core.answers.extraction import BROKEN_CALL
from frugal_core.answers.extractor import Extractor
from frugal_core.answers.guesses import LABEL
from frugal_core.answers.labels import as_label
from frugal_core.common.thinking import COMMON
from frugal_core.readers.votes.branches import Written

_NO_ANSWER = ("", "nan", "NaN", "None", "null", "ERR", "[invalid]")  # As programs write a branch that gave none.
_WORD = re.compile(r"(?<![\\\w{])[^\W\d_]{2,}|[\u4e00-\u9fff]")
_SENTENCE_END = re.compile(r"(?<!\.)[.!?\u3002][*\"”]*(?:\s|$)|\n")
_MARKUP = re.compile(r"\s|\\boxed|<answer>|[\u4e00-\u9fff]")
_FEWEST_WORDS = 3


def _marks_its_answer(text: str) -> bool:
    if not _MARKUP.search(text):
        return False
    return COMMON.is_in(text) or (found := extract(text)).explicit or found.rule in (LABEL, BROKEN_CALL)


def _is_prose(text: str) -> bool:
    return bool(_SENTENCE_END.search(text) and _WORD.search(text) and _MARKUP.search(text))


def _is_phrase(text: str) -> bool:
    return len(_WORD.findall(text)) >= _FEWEST_WORDS


def _are_prose(texts: Sequence[str]) -> bool:
    given = [text for text in texts if text not in _NO_ANSWER]
    return sum(_is_prose(text) or _marks_its_answer(text) for text in given) > len(given) / 2


class AnswerReader:
    """Reads each branch in the light of all those in its file."""

    def __init__(self, branches: Sequence[Written], golds: Sequence[str], extractor: Extractor) -> None:
        texts, self._extractor = [branch.text for branch in branches], extractor
        # Where the gold answers are sentences, a sentence is an answer.
        self._answers_are_sentences = _are_prose(golds)
        self._answers_are_phrases = sum(map(_is_phrase, golds)) > len(golds) / 2
        self._are_replies = _are_prose(texts)
        self._model_thinks = any(COMMON.conclusion(text) != text for text in texts)

    def is_reply(self, branch: Written) -> bool:
        if branch.text in _NO_ANSWER:
            return bool(as_label(branch.text, self._extractor.labels))
        if self._extractor.is_exact or _marks_its_answer(branch.text):
            return True
        if not (branch.is_reply or self._are_replies):
            return False
        if _is_prose(branch.text):
            return branch.cut_off or not self._answers_are_sentences
        return branch.cut_off or (_is_phrase(branch.text) and not self._answers_are_phrases)

    def answer(self, branch: Written, choices: Choices) -> Answer:
        if not self.is_reply(branch):
            return Answer(None if branch.text in _NO_ANSWER else as_choice(branch.text, choices), "")
        if branch.cut_off and self._model_thinks and not COMMON.is_in(branch.text):
            return Answer(None, "cut off")  # Some servers return thinking that was cut off as if it were the reply.
        return self._extractor.answer(branch.text, branch.cut_off, choices)
