"""Regular expressions from users. One can take years to fail on a single sentence, so each has a limit on time."""

import re
import time

import regex

from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import shorten

MOST_PARTS = 100_000
SECONDS, _SECONDS_A_CHARACTER = 1.0, 2e-5

_PARTS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.S)


def check_syntax(pattern: str) -> None:
    """Raise `ValueError` unless Python's `re` takes the pattern."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"the pattern is not a regular expression: {error}") from error


def _parts(pattern: str) -> int:
    """How many parts the pattern has with each counted repeat written out, as `regex` does when it compiles."""
    groups, last = [0], 0
    for part in _PARTS.finditer(pattern):
        if part[0] == "(":
            groups.append(0)
        elif part[1]:
            groups[-1] += last * max(int(part[1][:20]) - 1, 0)
        else:
            last = groups.pop() + 1 if part[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


class Pattern:
    """A user's regular expression, with a limit on time.

    Its searches may take a second of CPU time in all, and a little more for each character searched.
    """

    def __init__(self, text: str) -> None:
        if _parts(text) > MOST_PARTS:
            raise FrugalError(f"With its repeats written out, the pattern is over the limit of {MOST_PARTS:,} parts.")
        try:
            check_syntax(text)
            self._compiled = regex.compile(text)
        except (ValueError, regex.error, RecursionError) as error:
            raise FrugalError(f"Can’t use “{shorten(text, 60)}”: {error}.") from error
        self._seconds_left = SECONDS

    def is_in(self, text: str) -> bool:
        allowed, start = min(self._seconds_left + len(text) * _SECONDS_A_CHARACTER, SECONDS), time.thread_time()
        try:
            # The timeout counts the whole process's CPU time, so other threads are kept from running meanwhile.
            found = self._compiled.search(text, timeout=max(allowed, 0.01), concurrent=False)
        except (TimeoutError, MemoryError) as error:
            raise self._too_slow() from error
        self._seconds_left = allowed - (time.thread_time() - start)
        if self._seconds_left < 0:
            raise self._too_slow()
        return found is not None

    def _too_slow(self) -> FrugalError:
        return FrugalError(
            f"The pattern “{shorten(self._compiled.pattern, 60)}” takes over {SECONDS:g} s to search for. A repeat "
            "inside a repeat, as in (a+)+, is the usual cause."
        )
