"""The numbers in a plain formula, worked out to a hundred digits.

math-verify takes hundreds of times as long to parse one. Notation that it might read in another way, such as `1/2x`,
`2\\frac{1}{2}` or a letter that may be a unit, is left to it.
"""

import math
import re
from collections import deque
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from string import ascii_lowercase, digits

# Unremarkable numbers for the characters of variables' names. To math-verify, `e` may be a variable or the constant.
STAND_INS = {letter: 1 + math.sin(ord(letter) ** 2) / 2 for letter in ascii_lowercase + digits} | {"e": math.e}

_TOKEN = re.compile(r"\d+(?:\.\d+)?|\\[A-Za-z]+|\\[{}]|\S")
_AMBIGUOUS = re.compile(r"\d, ?\d{3}|(?<![\\A-Za-z])(?:[A-Za-z] ?\(|(?![xyz]{2})[A-Za-z] ?[A-Za-z])")
_ENCLOSED = re.compile(r"[(\[](.+,.+)[)\]]|\\\{(.+)\\\}")
_VARIABLES = frozenset("abijknpqruvwxyzR")
_BEGINS_A_FACTOR = _VARIABLES | {"(", r"\frac", r"\sqrt", r"\pi"}
_PRECISION, _SAME = Context(prec=100), Decimal("1e-80")
_MOST_DIGITS = 15  # On either side of the point. A term far smaller than another would be lost in their sum.


class _Parser:
    """A parser that works out a plain formula's values. It raises `ValueError` at anything that it doesn't know."""

    def __init__(self, formula: str) -> None:
        self._tokens = deque([*_TOKEN.findall(formula), ""])
        self._symbols = 0  # Variables, roots and constants so far.
        self._variables = 0

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in wanted else None

    def _expect(self, wanted: str) -> None:
        if self._take(wanted) is None:
            raise ValueError

    def _closed(self, value: Decimal, closing: str) -> Decimal:
        self._expect(closing)
        return value

    def _braced(self) -> Decimal:
        self._expect("{")
        return self._closed(self._sum(), "}")

    def members(self) -> list[Decimal]:
        """The values of the whole formula, which is one expression or several between commas."""
        values = [self._sum()]
        while self._take(","):
            values.append(self._sum())
        self._expect("")
        return values

    def _sum(self) -> Decimal:
        total, sign = Decimal(0), self._take("+", "-") or "+"
        while True:
            total += self._product() * (1 if sign == "+" else -1)
            if not (sign := self._take("+", "-") or ""):
                return total

    def _product(self) -> Decimal:
        value, is_divisor = self._power(), False
        while not value or abs(value.adjusted()) < _MOST_DIGITS:
            if sign := self._take("*", r"\cdot", r"\times", "/"):
                is_divisor = sign == "/"
                value = value / self._power() if is_divisor else value * self._power()
            elif self._tokens[0] in _BEGINS_A_FACTOR:
                before = self._symbols
                value *= self._power()
                if is_divisor or self._symbols == before:
                    break
            else:
                return value
        raise ValueError

    def _raised(self, base: Decimal, exponent: Decimal, variables_before: int) -> Decimal:
        """The base to the power of the exponent. Raises `ValueError` for a root of a variable.

        One value of a variable says nothing of a root, which may hide its sign: `\\sqrt{x^2}` isn't `x`.
        """
        if self._variables > variables_before and exponent != exponent.to_integral_value():
            raise ValueError
        return base**exponent

    def _power(self) -> Decimal:
        before, base = self._variables, self._atom()
        return self._raised(base, self._braced(), before) if self._take("^") else base

    def _atom(self) -> Decimal:
        if self._take("("):
            return self._closed(self._sum(), ")")
        if self._take(r"\frac"):
            return self._braced() / self._braced()
        if self._tokens[0][:1].isdecimal():
            return Decimal(self._tokens.popleft())
        self._symbols += 1
        if self._take(r"\sqrt"):
            degree = self._closed(self._sum(), "]") if self._take("[") else Decimal(2)
            before = self._variables
            return self._raised(self._braced(), 1 / degree, before)
        if name := self._take(*_VARIABLES):
            self._variables += 1
            return Decimal(STAND_INS[name.lower()])
        return self._closed(Decimal(math.pi), r"\pi")  # Without trigonometry, it is one more stand-in.


@lru_cache(maxsize=50_000)
def plain_numbers(formula: str) -> list[Decimal] | None:
    """The value of a canonical expression, or those of a list, point, interval or set. None unless it is plain."""
    if _AMBIGUOUS.search(formula):
        return None
    enclosed = _ENCLOSED.fullmatch(formula)
    try:
        with localcontext(_PRECISION):
            return _Parser(enclosed[1] or enclosed[2] if enclosed else formula).members()
    except (ValueError, ArithmeticError, RecursionError):
        return None


def _brackets(formula: str) -> str:
    return formula[0] + formula[-1] if _ENCLOSED.fullmatch(formula) else ""


def plainly_equal(first: str, second: str) -> bool:
    """Whether two plain formulas have the same values in the same brackets. If not, they may still be equal."""
    ours, theirs = plain_numbers(first), plain_numbers(second)
    if not (ours and theirs) or len(ours) != len(theirs) or _brackets(first) != _brackets(second):
        return False
    if first.startswith(r"\{"):
        ours, theirs = sorted(ours), sorted(theirs)
    return all(abs(x - y) < _SAME for x, y in zip(ours, theirs, strict=True))


def plainly_different(first: str, second: str) -> bool:
    """Whether one plain formula has a value that the other lacks. Decimals may be rounded, and aren't judged."""
    ours, theirs = plain_numbers(first), plain_numbers(second)
    if not (ours and theirs) or "." in first + second:
        return False
    return any(all(abs(x - y) > _SAME for y in others) for own, others in ((ours, theirs), (theirs, ours)) for x in own)
