"""The text that models wrote, which is permanent, and the verdicts on it, which can be made again."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from frugal_core.backends.protocol import Completion
from frugal_core.rollouts.store.database import Database


class Rollouts:
    """Completions by series and sample number.

    A failure holds its place, so that a run replays as it went, but only until a result arrives.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, series: str, number: int) -> Completion | None:
        query = "SELECT text, tokens, finish, logprob FROM rollouts WHERE series = ? AND number = ?"
        rows = self._database.query(query, series, number)
        return Completion(*rows[0]) if rows else None

    def of(self, series: str) -> dict[int, Completion]:
        query = "SELECT number, text, tokens, finish, logprob FROM rollouts WHERE series = ? ORDER BY number"
        return {number: Completion(*fields) for number, *fields in self._database.query(query, series)}

    def unbroken(self, series: str) -> int:
        """How many are stored before the first that is missing."""
        numbers = self._database.query("SELECT number FROM rollouts WHERE series = ? ORDER BY number", series)
        return next((place for place, (number,) in enumerate(numbers) if number != place), len(numbers))

    def add(self, series: str, number: int, completion: Completion) -> Completion:
        """Returns what is stored. The first result wins, so two processes that drew one sample agree on it."""
        statement = """
            INSERT INTO rollouts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (series, number) DO UPDATE
            SET tokens = excluded.tokens, finish = excluded.finish, logprob = excluded.logprob, text = excluded.text
            WHERE finish = 'error'"""
        row = (series, number, completion.tokens, completion.finish, completion.logprob, completion.text)
        if self._database.change(statement, *row):
            return completion
        return self.get(series, number) or completion

    def discard(self, series: str, number: int) -> None:
        self._database.change("DELETE FROM rollouts WHERE series = ? AND number = ?", series, number)


class Verdict(NamedTuple):
    """What became of a rollout, with the little of it that replays need."""

    outcome: Literal[-1, 0, 1]  # −1 can't be scored, for the reason in `problem`.
    answer: str
    problem: str
    tokens: int
    sentence: str  # Its first.
    grader: int  # The version that made this.


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, series: str) -> dict[int, Verdict]:
        query = "SELECT number, outcome, answer, problem, tokens, sentence, grader FROM verdicts WHERE series = ?"
        return {number: Verdict(*fields) for number, *fields in self._database.query(query, series)}

    def save(self, verdicts: Iterable[tuple[str, int, Verdict]]) -> None:
        """Each with its series and number. It replaces an earlier one."""
        if rows := [(series, number, *verdict) for series, number, verdict in verdicts]:
            with self._database.transaction() as connection:
                connection.executemany("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
