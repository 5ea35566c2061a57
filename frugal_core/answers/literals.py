"""Answers that look like maths and aren't: brackets, rows of numbers, scores, dates and times of day."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from frugal_core.answers.latex import TEXT

_NUMBER = r"-?\d+(?:\.\d+)?"
_ROW = re.compile(rf"{_NUMBER}(?:(?: | ?(?:->|→|\\to) ?){_NUMBER})+|\[ ?{_NUMBER}(?:,? ?(?<=[, ]){_NUMBER}){{2,}} ?\]")
_DASHED = re.compile(r"\d+(?:\.\d+)?%?(?: ?--? ?\d+(?:\.\d+)?%?)+")
_NUMBERS = re.compile(r"(?:[-\d.,;\[\]() ]|->|→|\\to)+")
_DAYS = ("%m/%d/%Y", "%d/%m/%Y", "%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%B %d %Y", "%d %B %Y", "%b %d %Y", "%d %b %Y")
_DAYS_IN_ANY_YEAR = ("%B %d", "%d %B", "%b %d", "%d %b")
_LEAP_YEAR = 4


def symbols(answer: str) -> str:
    """The signs of an answer that has no letter or digit, such as `] ) >`, without spacing or quoting."""
    bare = TEXT.sub(r"\1", answer).replace("\\langle", "<").replace("\\rangle", ">")
    return "" if re.search(r"\w", bare) else re.sub(r"""\\[ ,;]|[\s\\$`"',.]""", "", bare)


def rows(answer: str) -> list[str]:
    """The lines of an answer, or the inner lists of `[[7, 2], [5, 8]]`."""
    if nested := re.fullmatch(r"\s*\[\s*\[(.*)\]\s*\]\s*", answer, re.S):
        return [" ".join(row.replace(",", " ").split()) for row in re.split(r"\]\s*,?\s*\[", nested[1])]
    return [line for line in answer.splitlines() if line.strip()]


def is_sequence(answer: str) -> bool:
    """Whether the answer is numbers whose order counts: `7 2 5`, `7 -> 2` or `[7, 2, 5]`, but not `7, 2, 5`."""
    return bool(_ROW.fullmatch(answer))


def sequence(answer: str) -> list[Decimal]:
    """The numbers of an answer that holds nothing else. Empty for any other answer."""
    return [*map(Decimal, re.findall(_NUMBER, answer))] if _NUMBERS.fullmatch(answer) else []


def dashed(answer: str) -> list[str]:
    """The numbers of a score, a range or a code, such as `3-1`. Nobody leaves so plain a subtraction undone."""
    return re.findall(r"[\d.]+", answer) if _DASHED.fullmatch(answer) else []


def _parsed(text: str, layouts: tuple[str, ...]) -> datetime | None:
    for layout in layouts:
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def day(answer: str) -> datetime | None:
    """The date that a canonical answer is. `03/04/2021` is in March."""
    if not re.fullmatch(r"\d+([-/])\d+\1\d+|\d+年.+日|(?=.*\d)(?=.*[A-Za-z]{3})[\w ,.]{5,25}", answer):
        return None
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[,.]|\b(?:the|of) ", "", answer)
    return _parsed(text, _DAYS) or _parsed(f"{_LEAP_YEAR:04} {text}", tuple(f"%Y {each}" for each in _DAYS_IN_ANY_YEAR))


def time_of_day(answer: str) -> datetime | None:
    """The time that an answer such as `14:30` or `2:30 pm` is. None for any other answer."""
    is_time = re.fullmatch(r"\d\d?(?::\d\d(?: [ap]m)?| [ap]m)", answer)
    return _parsed(answer, ("%H:%M", "%I:%M %p", "%I %p")) if is_time else None
