"""math-verify in a process of its own.

Its timeouts need the main thread, and nothing inside a process can interrupt `9^{9^{9^9}}`. So the worker, which is
`symbolic_worker.py`, is ended by a timer, and the next request starts another. The timer counts the CPU time of the
request alone, so a busy machine gives the same results as an idle one.
"""

import atexit
import json
import sys
import threading
from functools import lru_cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from frugal_core.answers.arithmetic import STAND_INS, plain_numbers, plainly_different, plainly_equal
from frugal_core.common.forking import in_forked_child

CPU_SECONDS = 2.0


class Undecided(Exception):
    """A comparison ran out of time, which shows neither that two answers are the same nor that they differ."""


class _Worker:
    def __init__(self) -> None:
        self._forget()
        atexit.register(self.end)
        in_forked_child(self._forget)  # Or the two would read each other's replies.

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[str] | None = None

    def ask(self, task: str, *arguments: object) -> Any:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                # In a group of its own, or Ctrl-C would end a comparison.
                self._process = Popen(
                    [sys.executable, "-P", Path(__file__).with_name("symbolic_worker.py"), str(CPU_SECONDS)],
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                    text=True,
                    process_group=0,
                )
                assert self._process.stdout
                if not self._process.stdout.readline():
                    raise RuntimeError("math-verify could not be started. Is it installed?")
            assert self._process.stdin and self._process.stdout
            print(json.dumps([task, *arguments]), file=self._process.stdin, flush=True)
            if not (reply := self._process.stdout.readline()):
                self.end()
                raise Undecided
            return json.loads(reply)

    def end(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


_WORKER = _Worker()


@lru_cache(maxsize=50_000)
def _is_tractable(formula: str) -> bool:
    """Whether math-verify can read the formula in time.

    The result is cached, so a formula that is too hard by itself runs out of time once, not in every comparison.
    """
    try:
        _WORKER.ask("read", formula)
    except Undecided:
        return False
    return True


def symbolically_equal(first: str, second: str) -> bool:
    """Whether two formulas are mathematically equal. Raises `Undecided` if that takes more than `CPU_SECONDS`."""
    if plainly_equal(first, second):
        return True
    if plainly_different(first, second):
        return False
    if not (_is_tractable(first) and _is_tractable(second)):
        raise Undecided
    return bool(_WORKER.ask("equal", first, second))


def readings(formula: str) -> list[list[float]] | None:
    """Each way in which math-verify may read the formula, as the numbers that it holds. None where that is unknown.

    Two equal formulas have a reading with the same numbers. Variables count as their `STAND_INS`.
    """
    if numbers := plain_numbers(formula):
        return [[*map(float, numbers)]]
    if not _is_tractable(formula):
        return []
    try:
        found: list[list[float]] | None = _WORKER.ask("readings", formula, STAND_INS)
    except Undecided:
        return None
    return found
