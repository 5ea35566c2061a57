"""Numbers with their units, compared exactly and without algebra."""

import re
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple

from frugal_core.answers.notation import canonical, number, price, tidy
from frugal_core.answers.units import CURRENCIES, Unit, split_unit

_NEXT_PART = re.compile(r"(?<=[^\W\d_]),? ?(?:and )?(?=\d)")
_FRACTION = re.compile(r"\d ?/ ?\d|\\frac")
_SHARE_OF = re.compile(r"(.+(?:%|/ ?\d+|\})) of (.+)")
_ROUGHLY = Fraction(1, 50)


class Amount(NamedTuple):
    """A number with its unit, as read from an answer."""

    written: str  # The number alone, with any per cent sign.
    value: Fraction
    unit: Unit


def with_currency(answer: str) -> str:
    """The canonical answer, in which a price has its currency as a unit."""
    sign, amount, rest = price(answer)
    return canonical(f"{amount} {CURRENCIES[sign]}{rest}" if sign else answer)


def _amount(answer: str) -> Amount | None:
    written, unit = split_unit(answer)
    written = tidy(written)
    value = number(written.removesuffix("%").strip())
    return None if value is None else Amount(written, value, unit)


def share_of(answer: str) -> Amount | None:
    """What `25% of 80` or `3/4 of 8 kg` comes to."""
    parts = _SHARE_OF.fullmatch(answer)
    if not (parts and (share := _amount(parts[1])) and (whole := _amount(parts[2]))) or "%" in whole.written:
        return None
    return Amount("", whole.value * share.value / (100 if "%" in share.written else 1), whole.unit)


def amounts(answer: str) -> list[Amount]:
    """The amounts in a canonical answer, if it is a number. `2 hours, 45 minutes` gives its total in each unit."""
    if single := _amount(answer) or share_of(answer):
        return [single]
    written = _NEXT_PART.split(answer)
    parts = [part for text in written if (part := _amount(text)) and part.unit.dimensions]
    units = [part.unit for part in parts]
    if len(parts) < len(written) or not all(
        a.dimensions == b.dimensions and a.size > b.size for a, b in pairwise(units)
    ):
        return []
    total = sum(part.value * part.unit.size for part in parts)
    return [Amount("", total / unit.size, unit) for unit in units]


def _rounds_to(decimal: str, value: Fraction) -> bool:
    """Whether `decimal` is `value` to six or more significant digits."""
    if not re.fullmatch(r"-?\d*\.\d+", decimal) or len(re.sub(r"^[-0.]+|\.", "", decimal)) < 6:
        return False
    return round(value, len(decimal.partition(".")[2])) == Fraction(decimal)


def _is_written_as(exact: Amount, other: Amount) -> bool:
    """Whether `other` is the same number as a percentage, or as a long decimal."""
    if other.written.endswith("%") and not exact.written.endswith("%"):
        return other.value == 100 * exact.value
    return "." not in exact.written and exact.value.denominator > 1 and _rounds_to(other.written, exact.value)


def _values(a: Amount, b: Amount) -> tuple[Fraction, Fraction]:
    converts = a.unit.dimensions and b.unit.dimensions
    return (a.value * a.unit.size, b.value * b.unit.size) if converts else (a.value, b.value)


def same_amount(a: Amount, b: Amount) -> bool:
    is_mixed = any(x.written.endswith("%") and y.unit.dimensions for x, y in ((a, b), (b, a)))
    if is_mixed or not a.unit.fits(b.unit):
        return False
    x, y = _values(a, b)
    return x == y or ((x, y) == (a.value, b.value) and (_is_written_as(a, b) or _is_written_as(b, a)))


def _is_roughly(a: Amount, b: Amount) -> bool:
    x, y = (value / (100 if "%" in each.written else 1) for value, each in zip(_values(a, b), (a, b), strict=True))
    return a.unit.fits(b.unit) and abs(x - y) <= _ROUGHLY * abs(x)


def restates(first: str, second: str) -> bool:
    """Whether the second is the first again, perhaps rounded in another unit or notation: `1/3 or 0.33`."""
    a, b = with_currency(first), with_currency(second)
    is_one_a_fraction = bool(_FRACTION.search(a)) != bool(_FRACTION.search(b))
    for x, y in product(amounts(a), amounts(b)):
        if same_amount(x, y) or ((is_one_a_fraction or x.unit.size != y.unit.size) and _is_roughly(x, y)):
            return True
    return a == b
