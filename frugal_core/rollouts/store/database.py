"""One SQLite file that holds every run. Each write is its own transaction, so a kill loses nothing that finished."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import home

Kind = Literal["solve", "eval", "trace"]

# Entry n takes a store from version n to n + 1. Released entries never change.
_MIGRATIONS = (
    (
        "CREATE TABLE runs (id TEXT PRIMARY KEY, kind TEXT NOT NULL, title TEXT NOT NULL, "
        "saved REAL NOT NULL, content TEXT NOT NULL)",
        "CREATE TABLE items (series TEXT NOT NULL, number INTEGER NOT NULL, content TEXT NOT NULL, "
        "PRIMARY KEY (series, number))",
    ),
)


def default_path() -> Path:
    return home() / "frugal.sqlite"


def key_of(*parts: object) -> str:
    """A short, stable name for whatever `parts` determine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class SavedRun:
    id: str
    title: str
    saved: float


class Store:
    """Runs, and numbered series of items: the questions of an evaluation, or the rollouts from one prefix.

    Contents are JSON. Threads and processes may share a store.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or default_path()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._connection() as db:
            if _version(db) < len(_MIGRATIONS):
                db.execute("BEGIN IMMEDIATE")  # Another process may be creating it too.
                for number in range(_version(db), len(_MIGRATIONS)):
                    for statement in _MIGRATIONS[number]:
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {number + 1}")
            if _version(db) > len(_MIGRATIONS):
                raise FrugalError(f"{self.path} was written by a newer Frugal. Upgrade, or set FRUGAL_HOME elsewhere.")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                yield db
        except sqlite3.DatabaseError as error:
            raise FrugalError(f"Can't use the store {self.path}: {error}.") from error

    def save(self, kind: Kind, id: str, title: str, content: Any) -> None:
        with self._connection() as db:
            db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", (id, kind, title, time.time(), json.dumps(content)))

    def runs(self, kind: Kind) -> list[SavedRun]:
        """The latest first."""
        with self._connection() as db:
            rows = db.execute("SELECT id, title, saved FROM runs WHERE kind = ? ORDER BY saved DESC", (kind,))
            return [SavedRun(*row) for row in rows]

    def load(self, id: str) -> Any:
        """A run's content, or None."""
        with self._connection() as db:
            row = db.execute("SELECT content FROM runs WHERE id = ?", (id,)).fetchone()
        return row and json.loads(row[0])

    def add(self, series: str, number: int, content: Any) -> None:
        """Keep an item, unless one is there already: the first writer wins."""
        self.add_all([(series, number, content)])

    def add_all(self, entries: Iterable[tuple[str, int, Any]]) -> None:
        rows = [(series, number, json.dumps(content)) for series, number, content in entries]
        with self._connection() as db:
            db.executemany("INSERT OR IGNORE INTO items VALUES (?, ?, ?)", rows)

    def count(self, series: str) -> int:
        with self._connection() as db:
            return int(db.execute("SELECT count(*) FROM items WHERE series = ?", (series,)).fetchone()[0])

    def items(self, series: str, start: int = 0, stop: int = 2**62) -> dict[int, Any]:
        query = "SELECT number, content FROM items WHERE series = ? AND number >= ? AND number < ? ORDER BY number"
        with self._connection() as db:
            return {number: json.loads(content) for number, content in db.execute(query, (series, start, stop))}


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
