"""Where the results of follow-ups are kept: by their trace's text, so that a live run and its export share them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from frugal_core.common.documents import Format
from frugal_core.common.errors import FrugalError
from frugal_core.common.keys import key_of
from frugal_core.common.paths import SHIPPED, home
from frugal_core.traces.trace import Trace

T = TypeVar("T")


def key_of_chunks(question: str, chunks: Iterable[str]) -> str:
    return key_of(question.strip(), [chunk.strip() for chunk in chunks])


def key_of_trace(trace: Trace) -> str:
    texts = [chunk.text for chunk in trace.all_chunks]
    return key_of_chunks(trace.question if any(texts) else trace.id, texts)


def _file(root: Path, trace_key: str, format: Format[T], id: str) -> Path:
    return root / "followups" / trace_key / f"{format.name}-{id}.json.gz"


def keep(trace_key: str, format: Format[T], result: T) -> Path | None:
    """Add a result, which takes the place of no other. Returns its file, unless the very same was there already."""
    file = _file(home(), trace_key, format, key_of(format.dump(result)))
    if file.exists():
        file.touch()  # It is the latest again.
        return None
    format.write(file, result)
    return file


def kept(trace_key: str, format: Format[T]) -> tuple[list[T], list[str]]:
    """A trace's saved results, the latest first and then the shipped ones; and what is wrong with unreadable ones."""
    results, problems = list[T](), list[str]()
    for pattern in (_file(root, trace_key, format, "*") for root in (home(), SHIPPED)):
        dated = list[tuple[int, T]]()
        for file in pattern.parent.glob(pattern.name):
            try:
                dated.append((file.stat().st_mtime_ns, format.read(file)))
            except (FrugalError, FileNotFoundError) as error:
                if file.exists():  # Otherwise it was the draft of a follow-up that is still running.
                    problems.append(str(error))
        results += [result for _, result in sorted(dated, key=lambda pair: -pair[0]) if result not in results]
    return results, problems
