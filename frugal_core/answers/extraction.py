"""The final answer of a text, and the rule that found it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from frugal_core.answers.notation import tidy
from frugal_core.answers.thinking import after_thinking, is_thinking

NEVER_CLOSED = "thinking never closed"


class Answer(NamedTuple):
    value: str | None
    rule: str

    @property
    def explicit(self) -> bool:
        """Whether the text marked it as its answer."""
        return any(self.rule == rule for rule, _ in _EXPLICIT)


_DIGITS = r"(?:\d{1,3}(?:(?:,|\{,\}|,\\!)\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_NUMBER = re.compile(
    rf"(?:(?<![\w)])[-−](?:\\?[$€£])?)?(?:\\[dt]?frac\{{-?\d+\}}\{{\d+\}}|(?<![\d^_])(?:\d+ (?=\d+/\d))?(?:{_DIGITS})"
    r"(?:e[-+]?\d+|:\d\d(?!\d)| ?/ ?\d+(?:\.\d+)?)?(?: ?\\?%)?)"
)
_MATH = re.compile(
    r"\$\$(.{1,400}?)\$\$|\\\((.{1,400}?)\\\)|\\\[(.{1,400}?)\\\]|\$(?!\s)([^$\n]{1,400})(?<![\s\\])\$(?!\d)", re.S
)
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*")
_TAG = re.compile(r"<answer>((?:(?!<answer>).){0,2000}?)</answer>", re.S | re.I)
_HASHES = re.compile(r"####[ \t]*([^\n#]{1,60})$", re.M)
_PHRASE = re.compile(
    r"\b(?=[abcfr])"  # The first letters of what follows. Most of a long reply is passed over on these alone.
    r"(?:\b(?:answer|(?:correct|right|best) (?:option|choice))(?: to [\w ]{1,30}?)?"
    r" (?:is|would be|should be)\b(?! not\b)"
    r"|\bfinal answer\b(?=[*: ]*[:\n]|[* ]+[-\d$\\(])|\banswer\**:|^A:(?=[^\n]{1,30}\s*\Z))[\s:*]*",
    re.I | re.M,
)
_NEXT_QUESTION = re.compile(r"\n\s*(?:Question|Q|Problem):")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_CHOICE = re.compile(r"(?:[Oo]ption |[Cc]hoice )?(?:\(([A-J])\)|([A-J])(?=[).:,]|$| because| since))")
_YES_NO = re.compile(r"(yes|no|true|false)(?=[.,!:;]|\s*$| because| since)", re.I)
_WORD = re.compile(r"(?<![\\a-zA-Z])(?!sqrt|sin|cos|tan|log)[a-zA-Z]{3,}")


def _boxed(text: str) -> str | None:
    for box in reversed(list(_BOX.finditer(text))[-20:]):
        rest = text[box.end() : box.end() + 2000]
        if not rest.startswith("{"):
            if bare := _NUMBER.match(rest):
                return bare[0]
            continue
        depth = 0
        for brace in re.finditer(r"(?<!\\)[{}]", rest):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                if content := rest[1 : brace.start()].strip():
                    return content
                break
    return None


def _tagged(text: str) -> str | None:
    contents = [content.strip() for content in _TAG.findall(text)]
    return (_stated(contents[-1]) or contents[-1]) if contents else None


def _hashed(text: str) -> str | None:
    """`#### 18` is an answer, and `#### 1. Add them` a Markdown heading."""
    answer = re.compile(rf"(?:{_NUMBER.pattern})(?: [a-z]+)?\.?|{_YES_NO.pattern}|{_CHOICE.pattern}|Yes|No")
    lines = (tidy(line) for line in reversed(_HASHES.findall(text)))
    return next((_stated(line) for line in lines if answer.fullmatch(line) or not _WORD.search(line)), None)


def _formula(match: re.Match[str]) -> str:
    """What a formula comes to, unless it is an equation in its own right."""
    formula = next(group for group in match.groups() if group).strip()
    result = formula.rpartition("=")[2].strip()
    return formula if "," in formula and formula.count("=") > 1 else result


def _stated(text: str) -> str | None:
    """The answer with which `text` begins, or the first in its first sentence."""
    text = text.replace("**", "").lstrip()[:1000]
    if formula := _MATH.match(text):
        return _formula(formula)
    sentence = _SENTENCE_END.split(text, maxsplit=1)[0].strip()
    if word := _YES_NO.match(sentence) or _CHOICE.match(sentence):
        return word[word.lastindex or 0]
    if formula := _MATH.search(sentence):
        return _formula(formula)
    result = sentence.rpartition("=")[2].strip()
    if re.search(r"\w", result) and not _WORD.search(result):
        return result
    if number := _NUMBER.search(result):
        return number[0]
    return sentence if 0 < len(sentence.split()) <= 3 and not sentence.endswith(("follows:", "below:")) else None


def _phrased(text: str) -> str | None:
    phrases = list(_PHRASE.finditer(text))[-20:]
    return next((answer for phrase in reversed(phrases) if (answer := _stated(text[phrase.end() :]))), None)


def _verdict(text: str) -> str | None:
    """A reply that opens or closes with a bare yes or no, or that is only a choice."""
    text = text.replace("**", "").strip()
    closing = re.search(r"(?:^|[.,:!?]\s+|\n)(yes|no)[.!]?\Z", text[-40:], re.I)
    found = closing or re.match(r"(yes|no)[.,!]", text, re.I) or re.fullmatch(r"\(?([A-J])\)?\.?", text)
    return found[1] if found else None


def _last_number(text: str) -> str | None:
    tail = text[-2000:]
    numbers, formulas = list(_NUMBER.finditer(tail)), list(_MATH.finditer(tail))
    if numbers and formulas and formulas[-1].end() > numbers[-1].start() >= formulas[-1].start():
        return _formula(formulas[-1])
    return numbers[-1][0] if numbers else None


_Rule = tuple[str, Callable[[str], str | None]]
_EXPLICIT: tuple[_Rule, ...] = (
    ("boxed", _boxed),
    ("answer tag", _tagged),
    ("####", _hashed),
    ("answer phrase", _phrased),
)
_IMPLICIT: tuple[_Rule, ...] = (("bare verdict", _verdict), ("last number", _last_number))


def extract(text: str, cut_off: bool = False) -> Answer:
    """The answer after the thinking. Text that was cut off counts only if it states its answer."""
    if is_thinking(text):
        return Answer(None, "cut off" if cut_off else NEVER_CLOSED)
    text = after_thinking(text)
    # A base model may go on to invent a next question, and answer that too.
    for invented in list(_NEXT_QUESTION.finditer(text))[:5]:
        if any(find(text[: invented.start()]) for _, find in _EXPLICIT):
            text, cut_off = text[: invented.start()], False
            break
    if cut_off:  # The last number may have lost digits.
        text = re.sub(r"(?<![\d.,/-])[\d.,/-]*\d\Z", "", text)
    for rule, find in _EXPLICIT if cut_off else _EXPLICIT + _IMPLICIT:
        if value := tidy(find(text) or ""):
            return Answer(value, rule)
    return Answer(None, "cut off" if cut_off else "no answer")
