"""The traces in an unpacked zip: its trace folders and its tables. Whatever else it holds is named as left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from frugal_core.common.errors import USER_ERRORS, FrugalError, describe
from frugal_core.common.formatting import count
from frugal_core.common.paths import natural
from frugal_core.readers.columns import ColumnMap, Unmapped
from frugal_core.readers.folders import set_aside
from frugal_core.readers.loading import Loaded, find_traces, read_traces
from frugal_core.readers.rates import Uncounted
from frugal_core.readers.records import tables_below
from frugal_core.readers.sizes import RolloutTotal
from frugal_core.traces.trace import Trace

_NO_DATA = re.compile(r"(readme|licen[cs]e)(\..*)?|frugal-(export|study)\.json|thumbs\.db|desktop\.ini", re.I)
_LISTED_FILES = 10


@dataclass
class _Reading:
    rollouts: int | None
    total: RolloutTotal = field(default_factory=RolloutTotal)
    traces: list[Trace] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    uncounted: bool = False

    def take(self, path: Path, columns: ColumnMap, prefix: str = "") -> None:
        try:
            loaded = self._read(path, columns)
        except USER_ERRORS as error:
            self.total.check()  # That ends the whole upload.
            self.errors.append(error)
            self.uncounted |= isinstance(error, Uncounted)
            cause = describe(error).partition(" Say which")[0].rstrip(".")
            advice = ". Upload it alone to pick its columns" if isinstance(error, Unmapped) else ""
            self.problems.append(f"{cause}; it was skipped{advice}")
        else:
            self.traces += [replace(trace, id=prefix + trace.id) for trace in loaded.traces]
            self.problems += loaded.problems
            self.uncounted |= loaded.uncounted

    def _read(self, path: Path, columns: ColumnMap) -> Loaded:
        """Read one part of the zip, with the user's columns if it has them. Other parts may have the usual ones."""
        try:
            return read_traces(path, False, columns, self.rollouts, self.total)
        except Unmapped as error:
            if not columns or {*columns.values()} <= {"", *error.found}:
                raise
        return read_traces(path, False, None, self.rollouts, self.total)


def _loose_files(top: Path, traces: set[Path]) -> Iterator[Path]:
    """The files that are no part of a trace, in natural order."""
    for file in sorted(top.rglob("*"), key=lambda file: natural(str(file))):
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in file.relative_to(top).parts)
        if is_hidden or not file.is_file() or file in traces or _NO_DATA.fullmatch(file.name):
            continue
        if file.suffix != ".json" or not any(folder in traces or set_aside(folder.name) for folder in file.parents):
            yield file


def read_archive(top: Path, columns: ColumnMap, rollouts: int | None) -> Loaded:
    """All the traces that can be read from an unpacked zip.

    If none can, the error is one that the user can answer, where there is one.
    """
    reading, places = _Reading(rollouts), {*find_traces(top)}
    loose, readable = list(_loose_files(top, places)), {*tables_below(top)}
    tables = [file for file in loose if file in readable]
    if not (places or tables):
        kinds = ", ".join(sorted({file.suffix for file in top.rglob("*.*")})) or "no"
        raise FrugalError(f"{top} has no trace folders and no CSV, JSON or Parquet table, but {kinds} files.")
    if places:
        reading.take(top, {role: name for role, name in columns.items() if role == "outcome"})
    for table in tables:
        reading.take(table, columns, prefix=f"{table.stem}/" if places or len(tables) > 1 else "")
    if not reading.traces:
        raise next((e for e in reading.errors if isinstance(e, Unmapped | Uncounted)), reading.errors[0])
    if others := [file.relative_to(top).as_posix() for file in loose if file not in readable]:
        listed = ", ".join(others[:_LISTED_FILES]) + (", …" if len(others) > _LISTED_FILES else "")
        reading.problems.append(f"{top}: left out {count(len(others), 'file')} of no kind that Frugal reads: {listed}")
    return Loaded(tuple(reading.traces), tuple(reading.problems), reading.uncounted)
