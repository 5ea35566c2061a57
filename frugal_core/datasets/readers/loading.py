"""Finds and reads every trace below a path."""

import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from frugal_core.common.errors import USER_ERRORS, FrugalError, describe
from frugal_core.datasets.readers import compact
from frugal_core.datasets.readers.folders import KIND, read_folder, rollout_files, set_aside
from frugal_core.datasets.readers.results import read_results
from frugal_core.traces.trace import Trace

_LAYOUT_FILES = {
    f"{name}.json" for name in ("problem", "scenario", "base_solution", "chunks", "chunks_labeled", "solutions")
}


@dataclass(frozen=True)
class Loaded:
    traces: tuple[Trace, ...]
    problems: tuple[str, ...]  # One line for each file that couldn't be read.


def natural(name: str) -> list[int | str]:
    """A sort key that puts problem_9 before problem_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _find(root: Path) -> Iterator[Path]:
    """Trace folders and compact trace files, in natural order."""
    if set_aside(root.parent.name):
        return
    seen = set()
    for place, folders, files in os.walk(root, followlinks=True):
        folder = Path(place)
        folders[:] = sorted((name for name in folders if not name.startswith((".", "__MACOSX"))), key=natural)
        if set_aside(folder.name) or folder.resolve() in seen:
            folders.clear()
        elif (
            {"chunks_labeled.json", "frugal.json"} & {*files} or rollout_files(folder) or KIND.match(folder.parent.name)
        ):
            folders.clear()
            yield folder
        else:
            yield from (
                folder / name
                for name in sorted(files, key=natural)
                if name.endswith(compact.SUFFIX) and not name.startswith(".")
            )
        seen.add(folder.resolve())


def read_traces(path: str | Path, cache: bool = True) -> Loaded:
    """Every readable trace below `path`, with ids relative to it, and what was wrong with the rest."""
    root = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100  (a link keeps the names that it stands under)
    if not root.exists():
        raise FrugalError(f"{path} does not exist.")
    if root.is_file():
        if root.name.endswith(compact.SUFFIX):
            return Loaded((compact.TRACE.read(root),), ())
        return read_traces(root.parent, cache) if root.name in _LAYOUT_FILES else Loaded(tuple(read_results(root)), ())
    if root.name.startswith("chunk_") and (root / "solutions.json").exists():
        return read_traces(root.parent, cache)

    read = compact.read_cached if cache else read_folder
    traces, problems = list[Trace](), list[str]()
    for place in _find(root):
        try:
            trace = read(place, problems) if place.is_dir() else compact.TRACE.read(place)
        except USER_ERRORS as error:
            problems.append(f"{describe(error).rstrip('.')}; the trace was skipped")
        else:
            traces.append(replace(trace, id=place.relative_to(root).as_posix().removesuffix(compact.SUFFIX)))
    if not traces:
        hint = "Expected folders with chunks_labeled.json or chunk_K/solutions.json."
        raise FrugalError(f"No readable traces below {path}. " + ("\n".join(problems[:10]) or hint))
    return Loaded(tuple(traces), tuple(problems))


def load_traces(path: str | Path) -> list[Trace]:
    """Read every trace below `path`, or in a table. A wrong file gives a warning, and the other traces load."""
    loaded = read_traces(path)
    for problem in loaded.problems:
        warnings.warn(problem, stacklevel=2)
    return list(loaded.traces)
