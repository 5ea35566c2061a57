"""Limits on recorded rollouts. A short row of counts stands for thousands, so a file's size doesn't bound them."""

from dataclasses import dataclass

from frugal_core.common.errors import FrugalError

ROLLOUTS_PER_TRACE = 5_000_000
ROLLOUTS_IN_ALL = 20_000_000


def check_trace(rollouts: int) -> None:
    if rollouts > ROLLOUTS_PER_TRACE:
        raise FrugalError(f"the rollouts of one trace are over the limit of {ROLLOUTS_PER_TRACE:,}.")


@dataclass
class RolloutTotal:
    """A running count of the rollouts in everything that is being read together, held to a limit."""

    rollouts: int = 0

    def add(self, rollouts: int) -> None:
        self.rollouts += rollouts
        self.check()

    def check(self) -> None:
        if self.rollouts > ROLLOUTS_IN_ALL:
            raise FrugalError(
                f"The rollouts of these traces are over the limit of {ROLLOUTS_IN_ALL:,}. Read them in several parts."
            )
