"""How long work reports on itself."""

import sys
from collections.abc import Callable

# Called with the work done, the work in all, and a few words. It may raise to abandon the work.
Progress = Callable[[float, float, str], None]


def quiet(done: float, total: float, words: str) -> None:
    """Report nothing."""


def tell(message: str) -> None:
    """Say something on standard error, so that standard output holds only results."""
    print(message, file=sys.stderr, flush=True)
