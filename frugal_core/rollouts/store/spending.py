"""The money that each piece of work has cost, over all its starts."""

from frugal_core.rollouts.store.database import Database


class Spending:
    """Totals by account."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, account: str) -> float:
        rows = self._database.query("SELECT total FROM spending WHERE account = ?", account)
        return float(rows[0][0]) if rows else 0.0

    def add(self, account: str, cost: float) -> float:
        """Returns the new total, which includes what other processes have added."""
        if cost:
            statement = "INSERT INTO spending VALUES (?1, ?2) ON CONFLICT (account) DO UPDATE SET total = total + ?2"
            self._database.change(statement, account, cost)
        return self.of(account)

    def forget(self, account: str) -> None:
        self._database.change("DELETE FROM spending WHERE account = ?", account)
