"""The edit in a row of a file of edits."""

from frugal_core.common.errors import FrugalError
from frugal_core.followups.edits import Edit
from frugal_core.readers.columns import plain
from frugal_core.readers.questions.cells import text_of
from frugal_core.traces.question import Question

_COLUMNS = ("chunk", "replace", "delete", "insert")
_TRUE, _FALSE = ("1", "true", "yes", "x"), ("", "0", "false", "no")


def edit_in(row: Question) -> Edit:
    chunk, replace, delete, insert = (text_of(row.cells.get(name)) for name in _COLUMNS)
    if not (chunk := chunk.removesuffix(".0")).isdecimal():
        raise FrugalError(f"the column chunk must give the sentence's number, not {chunk!r}.")
    if delete.casefold() not in (*_TRUE, *_FALSE):
        raise FrugalError(f"delete is {delete!r}. Write yes or no, or leave it empty.")
    return Edit.of(int(chunk), replace or None, delete.casefold() in _TRUE, insert or None)


def conditions_in(row: Question) -> dict[str, str]:
    return {name: value for name, value in row.conditions.items() if plain(name) not in _COLUMNS}
