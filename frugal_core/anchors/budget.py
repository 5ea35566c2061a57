"""What a run may spend."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from frugal_core.common.errors import FrugalError
from frugal_core.common.settings import Settings, setting


class Budget(Settings):
    """Hard limits for one trace. Zero is no limit."""

    rollouts: Annotated[
        int, setting("Rollout budget (0: none)", "Most rollouts for one trace. 0 is no limit.", 0, step=50)
    ] = 0
    tokens: Annotated[
        int, setting("Token budget (0: none)", "Most tokens for one trace. 0 is no limit.", 0, step=1000)
    ] = 0

    def share(self, parts: int) -> "Budget":
        """The budget for each of so many parts of the work on one trace."""
        if too_small := next((name for name, limit in self if 0 < limit < parts), None):
            raise FrugalError(f"The budget has too few {too_small} to be shared by {parts} parts of the work.")
        return Budget(**{name: limit // parts for name, limit in self})


UNLIMITED = Budget()


class Allowance:
    """What is left of one task's budget. Every rollout that the task uses counts, be it new or stored."""

    def __init__(self, budget: Budget) -> None:
        self.rollouts, self.tokens = budget.rollouts or math.inf, budget.tokens or math.inf

    def covers(self, rollouts: int, tokens: float) -> bool:
        return rollouts <= self.rollouts and tokens <= self.tokens

    def spend(self, rollouts: int, tokens: float) -> None:
        self.rollouts, self.tokens = self.rollouts - rollouts, self.tokens - tokens

    @contextmanager
    def keeping(self, rollouts: int, tokens: int) -> Iterator[Budget]:
        """Set so much aside until the block ends. The block gets the rest, which mustn't be nothing, as a budget."""
        self.spend(rollouts, tokens)
        yield Budget(**{name: 0 if left == math.inf else left for name, left in vars(self).items()})
        self.spend(-rollouts, -tokens)
