"""Which of many answers mean the same, without comparing every pair.

Each answer is read once and given a few *marks*: places on a line, which come from the values that it may stand for.
Equivalent answers always have a mark in nearly the same place, so only neighbours are compared, and `equivalent` has
the last word. An answer whose marks can't be told is compared with all the others.

A new way in which answers can be equivalent needs a mark here.
"""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, product
from statistics import fmean

from frugal_core.answers.amounts import amounts, with_currency
from frugal_core.answers.calls import as_calls
from frugal_core.answers.doubts import Unsure
from frugal_core.answers.equations import sides, value_of
from frugal_core.answers.equivalence import equivalent
from frugal_core.answers.letters import letters
from frugal_core.answers.literals import dashed, day, is_sequence, rows, sequence, symbols, time_of_day
from frugal_core.answers.notation import items, tidy
from frugal_core.answers.queries import as_query
from frugal_core.answers.statements import stated
from frugal_core.answers.symbolic import readings
from frugal_core.answers.units import split_unit
from frugal_core.answers.wording import is_prose, named_in, words_of

_NEAR = 2e-5  # Equal numbers are closer than this on the line, even where one of them is rounded.
_LARGEST = 1e300
_LONGEST_PLACED = 1000
_MOST_READINGS = 64
_SOLUTIONS = slice(-1, None)  # Among the readings of an equation.


class _Unplaced(Exception):
    """Raised for an answer whose marks can't be told, so that it could be equivalent to anything."""


def _place(value: float | Fraction) -> float:
    """A number's place on the line of marks.

    The scale is linear for small numbers, which are rounded to some decimals, and logarithmic for large ones.
    """
    return math.asinh(10 * max(-_LARGEST, min(value, _LARGEST)))


def _text_mark(text: str) -> float:
    """A text's mark, which is far from the marks of numbers and of almost all other texts."""
    return 1000 + zlib.crc32("".join(text.split()).casefold().encode(errors="replace")) * _NEAR * 10


def _centre(marks: Iterable[float]) -> float:
    """One mark for several values, whatever their order and however often each comes."""
    ordered = sorted(marks) or [0]
    return fmean([ordered[0], *(mark for before, mark in pairwise(ordered) if mark - before > _NEAR)])


def _words_mark(text: str) -> float:
    return _text_mark("".join(words_of(text)))


def _formula_marks(formula: str, which: slice = slice(None)) -> set[float]:
    if (found := readings(formula)) is None:
        raise _Unplaced
    return {_centre(map(_place, numbers)) for numbers in found[which]} or {_text_mark(formula)}


def _list_marks(parts: Sequence[str]) -> set[float]:
    of_parts = [_marks(part) for part in parts]
    if math.prod(map(len, of_parts)) > _MOST_READINGS:
        raise _Unplaced
    return {*map(_centre, product(*of_parts))}


def _amount_marks(text: str) -> set[float]:
    """The marks of a number with a unit. The unit may be left out or converted, and a percentage may be a share."""
    values = set[Fraction]()
    for written, value, unit in amounts(text):
        values |= {value, value * unit.size, value / 100 if written.endswith("%") else value}
    return {*map(_place, values)}


def _prose_marks(answer: str, text: str) -> set[float]:
    """The marks of an answer in prose: those of its words, and of what it comes to if it is a sentence."""
    marks = {_words_mark(text)}
    with suppress(Unsure):
        for part in (gist, *named_in(gist)) if (gist := stated(answer)) else ():
            marks |= {_words_mark(with_currency(part)), *(_marks(part) if len(part) < len(answer.strip()) else ())}
    return marks


def _equation_marks(text: str) -> set[float]:
    """The marks of an equation: those of its last side and of its solutions, which in `x = 5` are the same."""
    first, *_, last = sides(text)
    if value_of(text) is None:  # A curve shares its last side with many others, so that counts only with its first.
        return {_text_mark(first) + mark for mark in _marks(last)} | _formula_marks(text, _SOLUTIONS)
    is_solved = re.fullmatch(r"[A-Za-z]", first) and amounts(last)
    return _marks(last) | (set() if is_solved else _formula_marks(text))


def _marks(answer: str) -> set[float]:
    if signs := as_calls(answer) or as_query(answer) or symbols(answer):
        return {_text_mark(signs)}
    if letters(text := with_currency(answer)):
        raise _Unplaced
    marks = _amount_marks(text) | {_text_mark(str(moment)) for moment in (day(text), time_of_day(text)) if moment}
    if len(numbers := sequence(text)) > 1:
        marks.add(_centre(_place(float(number)) for number in numbers))
    if len(parts := items(text)) > 1:
        marks |= _list_marks(parts)

    if is_prose(text) or text.lower() == "no":
        return marks | _prose_marks(answer, text)
    if numerals := dashed(tidy(split_unit(text)[0])):
        return marks | {_text_mark("-".join(numerals))}
    if amounts(text) or is_sequence(text) or day(text):
        return marks
    if len(parts) > 1:
        return marks | _formula_marks(text)
    return marks | (_equation_marks(text) if len(sides(text)) > 1 else _formula_marks(tidy(split_unit(text)[0])))


@lru_cache(maxsize=50_000)
def _cells(answer: str) -> frozenset[int] | None:
    """The short stretches of the line that an answer's marks touch, or None if its marks can't be told.

    Near marks have a stretch in common.
    """
    try:
        marks = {_text_mark(as_calls(answer) or as_query(answer) or tidy(answer))}
        if len(lines := rows(answer)) > 1:
            marks |= _list_marks(lines)
        if len(answer) <= _LONGEST_PLACED:
            marks |= {_text_mark(with_currency(answer)), _words_mark(with_currency(answer)), *_marks(answer)}
    except _Unplaced:
        return None
    return frozenset(math.floor(mark / _NEAR) + step for mark in marks for step in (0, 1))


class _Index:
    """An index of answers by their marks."""

    def __init__(self, answers: Iterable[str] = ()) -> None:
        self._answers, self._unplaced, self._by_cell = list[str](), list[int](), defaultdict[int, list[int]](list)
        for answer in answers:
            self.add(answer)

    def add(self, answer: str) -> None:
        cells = _cells(answer)
        for numbers in [self._unplaced] if cells is None else [self._by_cell[cell] for cell in cells]:
            numbers.append(len(self._answers))
        self._answers.append(answer)

    def likely(self, answer: str) -> list[str]:
        """The indexed answers that may be equivalent to this one, in the order in which they were added."""
        if (cells := _cells(answer)) is None:
            return self._answers
        near = {number for cell in cells for number in self._by_cell.get(cell, ())}
        return [self._answers[number] for number in sorted(near.union(self._unplaced))]


def spellings(answers: Iterable[str]) -> dict[str, str]:
    """For each answer, the first that is equivalent to it and is not itself a spelling of an earlier one."""
    names, index = {answer: answer for answer in answers}, _Index()
    for answer in names if len(names) > 1 else ():
        names[answer] = next((known for known in index.likely(answer) if equivalent(known, answer)), answer)
        if names[answer] == answer:
            index.add(answer)
    return names


def equivalents(wanted: str, answers: Sequence[str]) -> list[str]:
    """Those of the answers that are equivalent to the wanted one."""
    likely = answers if list(answers) == [wanted] else _Index(answers).likely(wanted)
    return [answer for answer in likely if equivalent(wanted, answer)]
