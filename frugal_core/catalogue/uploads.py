"""Files that arrive through the browser, kept as compact traces."""

import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from frugal_core.catalogue.archives import read_archive
from frugal_core.catalogue.links import keep_links
from frugal_core.common import limits
from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import home
from frugal_core.readers import compact
from frugal_core.readers.columns import ColumnMap
from frugal_core.readers.compact import keep_skipped
from frugal_core.readers.folders import KIND
from frugal_core.readers.loading import LAYOUT_FILES, Loaded, find_traces, one_file_of_a_trace, read_traces
from frugal_core.traces.trace import UNNAMED

_SCRATCH = ".writing-"
UNPACKED_BYTES = 10 * limits.FILE_BYTES


def uploads() -> Path:
    return home() / "uploads"


def _unzip(file: Path) -> Path:
    """Unpack a zip, and return the folder with its content.

    Folders are read by the names of those above them, so the two that hold a zip's content are named with care.
    """
    top = file.parent / f"unpacked {file.stem}" / UNNAMED
    folder = top / file.stem if KIND.fullmatch(file.stem) else top
    try:
        with zipfile.ZipFile(file) as archive:
            limits.check(sum(member.file_size for member in archive.infolist()), UNPACKED_BYTES, "unpacked bytes")
            has_own_top = any(name.startswith(f"{file.stem}/") for name in archive.namelist())
            archive.extractall(top if has_own_top else folder)  # It keeps every member inside the folder.
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, OSError, ValueError) as error:
        raise FrugalError(f"{file.name} can't be unpacked: {error}") from error
    top.mkdir(parents=True, exist_ok=True)
    return top


def _file_name(name: str) -> str:
    return re.sub(r"[^\w .-]", "_", name)[-100:].strip(". ") or "upload"


def as_uploaded(message: str, name: str) -> str:
    """A message without the temporary folders, which mean nothing to the user."""
    scratch = re.escape(str(uploads().absolute() / _SCRATCH))
    message = re.sub(rf"{scratch}[^/\\]*[/\\]unpacked [^/\\]*[/\\]{UNNAMED}", lambda _: name, message)
    return re.sub(rf"{scratch}[^/\\]*[/\\]", "", message)


@contextmanager
def received(name: str, content: bytes) -> Iterator[Path]:
    """An upload as a file, or as a folder if it is a zip, for as long as the block lasts."""
    uploads().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=uploads().absolute(), prefix=_SCRATCH) as scratch:
        (file := Path(scratch, _file_name(name))).write_bytes(content)
        try:
            yield _unzip(file) if file.suffix.lower() == ".zip" else file
        except FrugalError as error:
            error.args = (as_uploaded(str(error), file.name),)
            raise


def _read(source: Path, columns: ColumnMap | None, rollouts: int | None) -> Loaded:
    if source.is_dir():
        return read_archive(source, columns or {}, rollouts)
    if source.name in LAYOUT_FILES:
        raise one_file_of_a_trace(source)
    return read_traces(source, cache=False, columns=columns, rollouts=rollouts)


def _free(path: Path, suffix: str = "") -> Path:
    """A path that doesn't exist yet. A name that is taken gets a number, so nothing is overwritten."""
    names = (path.name + suffix if number == 1 else f"{path.name} {number}{suffix}" for number in count(1))
    return next(path.with_name(name) for name in names if not path.with_name(name).exists())


def add_upload(
    name: str,
    content: bytes,
    columns: ColumnMap | None = None,
    rollouts: int | None = None,
    replacing: Path | None = None,
) -> tuple[Path, Loaded]:
    """Keep the traces of a table, a compact trace or a zip, under their own ids. Returns their folder too.

    `replacing` is an earlier reading of the same upload, which goes once this one has succeeded.
    """
    with received(name, content) as source, tempfile.TemporaryDirectory(dir=uploads(), prefix=_SCRATCH) as scratch:
        loaded, draft = _read(source, columns, rollouts), Path(scratch, "traces")
        folders = {*find_traces(source)}
        for trace in loaded.traces:
            parts = [_file_name(part) for part in trace.id.split("/") if part.strip(".")] or [_file_name(trace.name)]
            compact.TRACE.write(file := _free(draft.joinpath(*parts), compact.SUFFIX), trace)
            if (original := source / trace.id) in folders:
                keep_links(original, draft, file.relative_to(draft).as_posix().removesuffix(compact.SUFFIX))
        problems = [as_uploaded(problem, _file_name(name)) for problem in loaded.problems]
        keep_skipped(draft, problems)
        if replacing and replacing.exists():
            replacing.replace(Path(scratch, "earlier"))
        draft.replace(folder := _free(uploads() / _file_name(name)))
    return folder, replace(loaded, problems=tuple(problems))
