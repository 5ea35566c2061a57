"""Tables whose cells are plain text, read by the role of each column. Nothing ambiguous is guessed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frugal_core.common.errors import FrugalError
from frugal_core.readers.columns import Columns, lacking, locate
from frugal_core.readers.records import at, read_records
from frugal_core.readers.values import as_conditions, as_text, structured


@dataclass(frozen=True)
class Row:
    """One row of a table, with its cells as text by role."""

    place: str  # Such as "line 3".
    cells: dict[str, str]  # Trimmed text by role, without the empty ones.
    headings: tuple[str, ...]  # All that the file has.
    others: dict[str, str]  # By heading, the cells that have no role.

    def error(self, problem: str) -> FrugalError:
        return FrugalError(f"{self.place}: {problem}")


def _cell(role: str, value: Any) -> str:
    """A cell as text. Only tags may be a list, which is joined with commas."""
    if role == "tags" and isinstance(listed := structured(value), list):
        return ",".join(map(as_text, listed))
    return as_text(value)


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    """The rows that aren't empty. Use it inside `named`."""
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for place, headings, values, _ in read_records(path, columns, required):
        found = layouts.get(headings) or layouts.setdefault(headings, locate(headings, columns))
        if missing := [role for role in required if role not in found]:
            raise lacking(f"{place}: expected", missing, columns, headings)
        with at(place):
            cells = {role: text for role, index in found.items() if (text := _cell(role, values[index]))}
        if cells:
            used = {*found.values()}
            others = (cell for index, cell in enumerate(zip(headings, values, strict=True)) if index not in used)
            yield Row(place, cells, headings, as_conditions(others))
