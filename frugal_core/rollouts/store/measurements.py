"""The store's small tables: facts measured on a model, and the money that each piece of work has cost."""

import json
from typing import Any

from frugal_core.rollouts.store.database import Database


class Measurements:
    """JSON values by series and number."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, series: str) -> dict[int, Any]:
        query = "SELECT number, CAST(content AS BLOB) FROM measurements WHERE series = ? ORDER BY number"
        values = {}
        for number, content in self._database.query(query, series):
            try:
                values[number] = json.loads(content)
            except ValueError:
                self._database.set_aside("measurements", series, number)
        return values

    def put(self, series: str, number: int, value: Any) -> None:
        self._database.change("REPLACE INTO measurements VALUES (?, ?, ?)", series, number, json.dumps(value))

    def discard(self, series: str) -> None:
        self._database.change("DELETE FROM measurements WHERE series = ?", series)

    def append(self, series: str, value: Any) -> None:
        statement = (
            "INSERT INTO measurements SELECT ?, coalesce(max(number) + 1, 0), ? FROM measurements WHERE series = ?"
        )
        self._database.change(statement, series, json.dumps(value), series)


class Spending:
    """The total that has been spent on each account."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, account: str) -> float:
        rows = self._database.query("SELECT total FROM spending WHERE account = ?", account)
        return float(rows[0][0]) if rows else 0.0

    def add(self, account: str, cost: float, part: str = "") -> float:
        """Add a cost to an account, and to that of the `part` of its work, in one write.

        Returns the account's new total, which includes what other processes have added.
        """
        if cost:
            statement = """
                INSERT INTO spending SELECT account, ?3 FROM (SELECT ?1 AS account UNION SELECT ?2) WHERE account != ''
                ON CONFLICT (account) DO UPDATE SET total = total + ?3"""
            self._database.change(statement, account, part, cost)
        return self.of(account)

    def forget(self, account: str) -> None:
        self._database.change("DELETE FROM spending WHERE account = ?", account)
