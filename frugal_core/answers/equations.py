"""When an equation stands for its right-hand side, as `x = 5` does, and when it is the answer itself."""

import re

from frugal_core.answers.latex import TEXT

# Not the one in `\sum_{k=1}`.
_EQUALS = re.compile(r"(?<![<>])=(?![^{}]*\})|\\approx")
_SYMBOL = r"(?:\\?[A-Za-z]++)(?:_\{?\w++\}?)?'*"
_NAME = re.compile(
    rf"(?:{_SYMBOL} ?)+(?:\^\{{-1\}})?(?:\([^=]*\))?|\|[^|]+\||\[[A-Z]+\]|\\(?:frac|overline|vec)[{{}}\\a-zA-Z]+"
)
_VARIABLE = re.compile(r"\\[A-Za-z]+|(?<=\d) x (?=\d)|[A-Za-z]{2,}|([a-df-hj-z])")
_UNKNOWN = re.compile(r"([A-Za-z]|\\(?:alpha|beta|gamma|theta|phi|lambda|mu|sigma|omega))(?:_\{?(\w+)\}?)?")
_COORDINATES = {"x", "y"}


def sides(formula: str) -> list[str]:
    return [side.strip() for side in _EQUALS.split(formula)]


def variables(formula: str) -> set[str]:
    return {letter for letter in _VARIABLE.findall(TEXT.sub("", formula)) if letter}


def is_name(side: str) -> bool:
    """Whether a side of an equation only says which quantity is meant, as `x`, `f(2)` and `\\angle ABC` do."""
    return bool(_NAME.fullmatch(TEXT.sub("name", side).strip())) and side != "xy"


def is_unknown(side: str) -> bool:
    """Whether a side of an equation is one letter, as `x`, `x_1` and `\\theta` are."""
    return bool(_UNKNOWN.fullmatch(side))


def are_other_unknowns(first: str, second: str) -> bool:
    """Whether two names are different unknowns, as `x` and `y` are, or `x_1` and `x_2`.

    `A` may be `area`, and `y` may be `f(x)`, so those don't count as different.
    """
    a, b = _UNKNOWN.fullmatch(first), _UNKNOWN.fullmatch(second)
    return bool(a and b and (a[1].lower() != b[1].lower() or (a[2] and b[2] and a[2] != b[2])))


def value_of(formula: str) -> str | None:
    """What `x = 5`, `m + n = 12` or `3 + 4 = 7` gives. None for a curve, such as `x + y = 12` or `t^2 - 4 = 0`."""
    left, *_, right = sides(formula)
    unknowns = variables(left)
    if is_name(left) or not unknowns:
        return right
    return None if variables(right) or right == "0" or unknowns >= _COORDINATES else right


def result(formula: str) -> str:
    """What a line of working comes to, with its unknown. An equation that may itself be the answer stays whole."""
    *earlier, last = sides(formula)
    if earlier and is_unknown(earlier[0]):
        return f"{earlier[0]} = {last}"
    if len(earlier) != 1:
        return last
    is_working = not variables(last) and (is_name(earlier[0]) or not variables(earlier[0]))
    return last if is_working else formula
