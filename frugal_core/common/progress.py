"""How long work reports on itself."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called with the work done, the work in all, and a few words. It may raise to abandon the work.
Progress = Callable[[float, float, str], None]


def quiet(done: float, total: float, words: str) -> None:
    """Report nothing."""


def tell(message: str) -> None:
    """Say something on standard error, so that standard output holds only results."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def shown_progress(title: str) -> Iterator[Progress]:
    """A bar in a notebook or on a terminal. Elsewhere, and for quick work, it shows nothing."""
    from tqdm import tqdm

    is_seen = "ipykernel" in sys.modules or sys.stderr.isatty()
    with tqdm(desc=title, bar_format="{desc} {bar:20}{postfix}", delay=0.5, miniters=0, disable=not is_seen) as bar:

        def report(done: float, total: float, words: str) -> None:
            bar.total = max(total, 1)
            bar.set_postfix_str(words, refresh=False)
            bar.update(done - bar.n)

        yield report
