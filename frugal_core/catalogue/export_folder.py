"""The folder of an export. A new export replaces the earlier one whole, and touches no other file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from frugal_core.common.documents import Format
from frugal_core.readers import compact

STUDY_RECORD = "frugal-study.json"

_CONTENTS, _CONTENTS_FILE = Format("frugal-export", list[str]), "frugal-export.json"
_IN_A_PROBLEM = ("frugal", "problem", "base_solution", "chunks", "chunks_labeled", "chunk_*/solutions")


class ExportFolder:
    """An export in progress. Files are written below `draft`, and take their places together once all are there."""

    def __init__(self, root: Path, draft: Path) -> None:
        self._root, self.draft = root, draft
        self._earlier = _earlier_files(root)

    def free_problem(self, parent: Path) -> Path:
        """The first problem folder below `parent` that is neither in this export nor somebody else's."""
        replaced = {file.parent for file in self._earlier}
        return next(
            self.draft / place
            for place in (parent / f"problem_{number}" for number in count(1))
            if not (self.draft / place).exists() and (place in replaced or not (self._root / place).exists())
        )

    def replace_earlier(self) -> None:
        written = {file.relative_to(self.draft) for file in self.draft.rglob("*") if file.is_file()}
        self._list(self._earlier | written)  # So that whatever a crash leaves is still known as part of an export.
        for file in written:
            (self._root / file).parent.mkdir(parents=True, exist_ok=True)
            (self.draft / file).replace(self._root / file)
        for file in self._earlier - written:
            (self._root / file).unlink(missing_ok=True)
            with suppress(OSError):  # A folder that holds anything else stays.
                for folder in file.parents[:-1]:
                    (self._root / folder).rmdir()
        self._list(written)

    def _list(self, files: set[Path]) -> None:
        _CONTENTS.write(self._root / _CONTENTS_FILE, sorted(file.as_posix() for file in files))


@contextmanager
def exporting(root: Path) -> Iterator[ExportFolder]:
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, prefix=".writing-") as draft:
        yield (folder := ExportFolder(root, Path(draft)))
        folder.replace_earlier()


def _earlier_files(root: Path) -> set[Path]:
    """The files of the earlier export, relative to `root`.

    An export may have come from anybody, so its list counts only for files that lie in it.
    """
    listing = root / _CONTENTS_FILE
    files = [root / name for name in _CONTENTS.read(listing)] if listing.exists() else _unlisted_export(root)
    inside = root.resolve()
    return {
        file.resolve().relative_to(inside) for file in files if file.is_file() and file.resolve().is_relative_to(inside)
    }


def _unlisted_export(root: Path) -> list[Path]:
    """The files of an export from before they were listed, known by their names and places."""
    problems = [origin.parent for origin in root.glob("*/temperature_*/*_base_solution/problem_*/frugal.json")]
    in_problems = [file for folder in problems for name in _IN_A_PROBLEM for file in folder.glob(f"{name}.json")]
    return [root / STUDY_RECORD, *root.glob("[0-9a-f]" * 20 + compact.SUFFIX), *in_problems]
