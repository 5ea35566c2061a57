"""What a reader had to supply or mend. Results repeat these notes.

Text that was cut inside an emoji is mended: JSON can hold the half that is left, but it can't be printed or stored.
"""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from frugal_core.traces.trace import Chunk, Trace

# Their names among a trace's methods.
REMEMBERED_COLUMNS, ASSUMED_ROLLOUTS = "remembered columns", "assumed rollouts"


def notes_on(traces: Iterable[Trace], names: Sequence[str] = (REMEMBERED_COLUMNS, ASSUMED_ROLLOUTS)) -> list[str]:
    return list(dict.fromkeys(trace.methods[name] for trace in traces for name in names if name in trace.methods))


Holder = TypeVar("Holder", Trace, Chunk)


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if isinstance(value, dict):
        return {_mended(key): _mended(each) for key, each in value.items()}
    if isinstance(value, tuple) and value and isinstance(value[0], str | Chunk):
        return tuple(map(_mended, value))
    return with_whole_characters(value) if isinstance(value, Chunk) else value


def with_whole_characters(holder: Holder) -> Holder:
    """The trace or chunk with a question mark for each half character. Leaving its row out would change the results."""
    values = ((field.name, getattr(holder, field.name)) for field in fields(holder))
    changed = {name: new for name, old in values if old and (new := _mended(old)) is not old and new != old}
    return replace(holder, **changed) if changed else holder
