"""The cells of a table of results: their verdicts, counts and rates, and the rows of totals that are no chunk's."""

import re
from functools import lru_cache
from typing import Literal

from frugal_core.readers.tabular import Row
from frugal_core.readers.values import TOTAL

_NUMBER = re.compile(r"\+?\d{1,12}([.,]\d*)?([eE][-+]?0?\d)?")  # NumPy writes 21 as 2.100e+01.
_RATE = re.compile(r"(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?\s?%?")
_TRUTH: dict[str, Literal[0, 1]] = {}
_TRUTH |= dict.fromkeys(("1", "true", "t", "yes", "y", "correct"), 1)
_TRUTH |= dict.fromkeys(("0", "false", "f", "no", "n", "incorrect"), 0)


@lru_cache(maxsize=256)
def as_truth(text: str) -> Literal[0, 1] | None:
    return _TRUTH.get(re.sub(r"(?<=^[01])([.,]0+)?(e\+00)?$", "", text.casefold()))


def truth_in(row: Row, column: str) -> Literal[0, 1]:
    text = row.cells.get(column, "")
    if (truth := as_truth(text)) is None:
        raise row.error(f"{column} is {text!r}. Write 1 or 0, true or false, or yes or no.")
    return truth


def whole_in(row: Row, column: str) -> int:
    text = row.cells.get(column, "")
    if text.isdecimal() and len(text) <= 12:
        return int(text)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]000", text):
        raise row.error(
            f"{column} is {text}, which could be {text[:-4]} or {text[:-4]}000. Write it without the separator."
        )
    if re.fullmatch(r"[1-9]\d{0,2}([.,'\s]\d{3}){1,3}", text):
        return int(re.sub(r"\D", "", text))
    if _NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    raise row.error(f"{column} is {text!r}, which is not a whole number of 0 or more.")


def rate_in(row: Row) -> float:
    text = row.cells["rate"]
    if _RATE.fullmatch(text):
        rate = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
        if rate <= 1:
            return rate
    raise row.error(f"the rate is {text!r}. Write it as a share from 0 to 1, or with a % sign.")


# A problem may well be called "sum" or "mean", so beside a chunk's number only these say for certain what a row is.
_PLAIN_TOTAL = re.compile(r"((grand |sub ?)?totals?|gesamt|合计|总计)[ :]*", re.I)
_AVERAGE = re.compile(r"(average|mean)[ :]*", re.I)


def why_skipped(row: Row) -> str:
    """The reason to skip a row. Empty for a row that may hold a chunk's results."""
    if row.cells.get("chunk", "").lstrip("+-")[:1].isdecimal():  # A spreadsheet adds up the chunks' numbers too.
        names = (row.cells.get("trace", ""), row.cells.get("model", ""), row.others.get(row.headings[0], ""))
        label = next(filter(_PLAIN_TOTAL.fullmatch, names), None)
        return f"{label!r} is a row of totals" if label else ""
    if label := next(filter(TOTAL.fullmatch, [*row.cells.values(), *row.others.values()]), None):
        return f"{label!r} is a row of totals"
    return "" if row.cells.keys() & {"outcome", "successes", "rate"} else "it has no chunk's number and no result"


def names_an_average(name: str) -> bool:
    return bool(_AVERAGE.fullmatch(name))
