"""The field that holds the outcome, in a fork of Thought Anchors that has its own name for it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from frugal_core.common.documents import read_json
from frugal_core.common.errors import FrugalError
from frugal_core.readers.columns import Unmapped
from frugal_core.readers.schemas import OUTCOME_FIELDS

_MEASURES = ("importance", "chunk_idx", "similarity", "_kl", "fraction", "determinedness")


class UnnamedOutcome(Unmapped):
    """It isn't known which field holds the outcome. In a folder of traces, that is all that the user can name."""


def _fields(path: Path | None) -> dict[str, list[Any]]:
    """Each field's values in a list of records. A file that can't be read is reported where it is read in full."""
    fields: dict[str, list[Any]] = {}
    with suppress(FrugalError):
        records = read_json(path) if path and path.exists() else []
        for record in records if isinstance(records, list) else ():
            for name, value in record.items() if isinstance(record, dict) else ():
                if value is not None and value == value:
                    fields.setdefault(name, []).append(value)
    return fields


def _candidates(folder: Path, rollouts: Path | None) -> tuple[list[str], list[str]]:
    """The fields of the rollouts that are true or false, and those of the chunks that lie from 0 to 1."""
    verdicts = [name for name, values in _fields(rollouts).items() if all(value in (0, 1) for value in values)]
    rates = [
        name
        for name, values in _fields(folder / "chunks_labeled.json").items()
        if all(type(value) in (int, float) and 0 <= value <= 1 for value in values)
        and not any(word in name for word in _MEASURES)
    ]
    return [name for name in verdicts if name not in ("chunk_idx", "rollout_idx")], rates


def own_field(folder: Path, rollouts: Path | None, tried: str) -> str:
    """For a folder in which `tried`, or the usual names, gave no outcome: the one field that is called a rate.

    Empty if there is none to try. Where it would be a guess, the user is asked.
    """
    verdicts, rates = _candidates(folder, rollouts)
    found = list(dict.fromkeys([*verdicts, *rates]))
    if not found or tried in found or (not tried and {*found} & {*OUTCOME_FIELDS}):
        return ""
    if not tried and len(found) == 1 and found[0].endswith("_rate"):
        return found[0]
    problem = f"no field is called {tried}" if tried else "the outcome has none of the usual names"
    raise UnnamedOutcome(
        f"{folder}: {problem}. Found {', '.join(found)}. Say which it is, as in --column outcome={found[0]}", found
    )
