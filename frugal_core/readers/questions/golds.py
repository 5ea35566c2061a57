"""The gold answer in a cell."""

import re
from functools import lru_cache
from typing import Any

from frugal_core.answers import extract
from frugal_core.answers.boxes import last_boxes
from frugal_core.common.errors import FrugalError
from frugal_core.readers.questions.cells import text_of
from frugal_core.readers.values import as_answer

# What spreadsheets and pandas write where a cell has no value.
_NO_VALUE = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)|NaN|nan|<NA>")
_LONGEST_BARE_SOLUTION = 40


def gold_of(value: Any, semicolons: bool) -> str:
    """The gold answer in a cell, without the working that GSM8K and others have before it."""
    if isinstance(value, list):
        if len(answers := {text_of(answer) for answer in value}) > 1:
            raise FrugalError("it lists several answers. Keep one, or write them as one, such as 2, 7.")
        value = next(iter(answers), "")
    if _NO_VALUE.fullmatch(text := text_of(value).rpartition("####")[2].strip()):
        return ""
    return as_answer(next(iter(last_boxes(text)), text), semicolons)


@lru_cache(maxsize=4096)  # A file of votes repeats it on each of a question's rows.
def gold_in_solution(solution: str) -> str:
    """The answer that a solution marks, or the solution itself if it is a bare answer.

    It is empty otherwise, since a solution's last number is too often something else.
    """
    answer = extract(solution)
    if answer.value and answer.explicit:
        return answer.value
    return solution if len(solution) <= _LONGEST_BARE_SOLUTION and " " not in solution else ""
