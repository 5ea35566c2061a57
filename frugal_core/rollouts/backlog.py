"""Holds a run's tasks back while it has enough requests open.

Without it, a thousand traces would each queue their round at once, and the queueing would starve the replies.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any


class Backlog:
    """Counts a run's open requests, and makes its tasks wait while there are `enough`."""

    def __init__(self, enough: int) -> None:
        self._enough, self._open = enough, 0
        self._turn, self._shrunk = threading.Lock(), threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until more may be submitted. One task submits at a time, so requests with one prefix stay together."""
        with self._turn:
            with self._shrunk:
                self._shrunk.wait_for(lambda: self._open < self._enough)
            yield

    def add(self, handle: Future[Any]) -> None:
        with self._shrunk:
            self._open += 1
        handle.add_done_callback(self._remove)

    def _remove(self, handle: Future[Any]) -> None:
        with self._shrunk:
            self._open -= 1
            if self._open < self._enough:
                self._shrunk.notify()
