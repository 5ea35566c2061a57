"""A file of edits, and their effects by group."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from scipy.special import stdtrit

from frugal_core.anchors.findings.grouping import UNSTATED
from frugal_core.anchors.findings.groups import CONFIDENCE
from frugal_core.common.documents import Format, unchanged
from frugal_core.common.errors import FrugalError
from frugal_core.common.keys import key_of
from frugal_core.common.paths import home

CAVEAT = "Intervals are over problems, and need at least two."


@dataclass(frozen=True)
class EditRow:
    id: str  # Equal for the same edit of the same experiment.
    question: str
    edit: str
    effect: float | None
    low: float
    high: float
    samples: int
    conditions: dict[str, str]  # With the kind of edit, and the model.
    file: str = ""  # The one that it was last run from.


@dataclass(frozen=True)
class EditBatch:
    name: str
    rows: tuple[EditRow, ...]

    @property
    def groupings(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.conditions))

    def groups(self, by: str, confidence: float = CONFIDENCE) -> pd.DataFrame:
        """Each group's mean signed effect, with every problem counting once. The largest change first."""
        if by not in self.groupings:
            raise FrugalError(f"There is nothing called {by} to group by. Choose from {', '.join(self.groupings)}.")
        measured = [(r.conditions.get(by, UNSTATED), r.question, r.effect) for r in self.rows if r.effect is not None]
        found = []
        for name, rows in pd.DataFrame(measured, columns=["name", "problem", "effect"]).groupby("name"):
            means = rows.groupby("problem")["effect"].mean().to_numpy(float)
            half = (
                stdtrit(len(means) - 1, (1 + confidence) / 2) * means.std(ddof=1) / math.sqrt(len(means))
                if len(means) > 1
                else math.nan
            )
            found.append((name, len(rows), len(means), means.mean(), means.mean() - half, means.mean() + half))
        table = pd.DataFrame(found, columns=["name", "edits", "problems", "effect", "low", "high"])
        table[["low", "high"]] = table[["low", "high"]].astype(float).clip(-1, 1)
        return table.sort_values("effect", key=abs, ascending=False, ignore_index=True)


EDITS = Format("frugal-edits", EditBatch, upgrades=(unchanged,))


def _file(name: str) -> Path:
    return home() / "edits" / f"{key_of(name)}.json"


def name_after(file: Path) -> str:
    return file.name.partition(".")[0]


def find_batch(name: str) -> EditBatch | None:
    return EDITS.read(_file(name)) if _file(name).exists() else None


def batch_files() -> list[Path]:
    return sorted(_file("").parent.glob("*.json"), key=lambda file: -file.stat().st_mtime)


def keep_batch(name: str, rows: list[EditRow], file: Path, listed: Collection[tuple[str, str]]) -> EditBatch:
    """Added to what the name holds already. An edit that is run again takes its earlier place.

    `listed` has the question and the edit of every row that the file has now. Those that it no longer has leave.
    """
    own = {str(file.resolve())}
    if name == name_after(file):  # Version 1 recorded no file.
        own.add("")
    held = batch.rows if (batch := find_batch(name)) else ()
    earlier = [row for row in held if row.file not in own or (row.question, row.edit) in listed]
    rows = [replace(row, file=str(file.resolve())) for row in rows]
    merged = EditBatch(name, tuple({row.id: row for row in (*earlier, *rows)}.values()))
    EDITS.write(_file(name), merged)
    return merged
