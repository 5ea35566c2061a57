"""Replays for the other positions of a slider that a visitor has begun to move, made while nothing else is going on."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from frugal_core.anchors.replay_sampler import OrderedRollouts, ReplaySampler
from frugal_core.anchors.sampler import Draws
from frugal_core.anchors.strategies import Strategy
from frugal_core.common.arrays import Ints
from frugal_core.common.errors import USER_ERRORS
from frugal_core.common.settings import knobs

_REACH = 16  # Positions on each side.
_QUIET_SECONDS = 0.7  # About what drawing a page takes.


def nearby(before: Strategy, now: Strategy) -> list[Strategy]:
    """If one slider made the difference, the strategy at its positions around the present one, nearest first."""
    moved = [knob for name, knob in knobs(type(now)).items() if getattr(before, name, None) != getattr(now, name)]
    if type(before) is not type(now) or len(moved) != 1 or moved[0].kind not in ("integer", "number"):
        return []
    knob, found = moved[0], []
    for steps in sorted(range(-_REACH, _REACH + 1), key=abs)[1:]:
        with suppress(*USER_ERRORS):  # Past the slider's end.
            found.append(now.but(**{knob.name: round(getattr(now, knob.name) + steps * knob.step, 9)}))
    return found


class Ahead:
    """A background worker: one thread for all visitors, which does the tasks of the latest plan."""

    def __init__(self) -> None:
        self._tasks: list[Callable[[], object]] = []
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._quiet_from = 0.0

    def make_way(self) -> None:
        self._quiet_from = time.monotonic() + _QUIET_SECONDS

    def wait(self) -> None:
        while (left := self._quiet_from - time.monotonic()) > 0:
            time.sleep(left)

    def plan(self, tasks: Sequence[Callable[[], object]]) -> None:
        with self._lock:
            self._tasks = list(reversed(tasks))
            if tasks and not self._thread:
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()

    def _work(self) -> None:
        while True:
            self.wait()
            with self._lock:
                if not self._tasks:
                    self._thread = None
                    return
                task = self._tasks.pop()
            with suppress(Exception):  # Whoever moves the slider there meets the same error, and is told.
                task()


class PatientSampler(ReplaySampler):
    """A replay sampler that makes way for pages between rounds, since Python runs one thread at a time."""

    def __init__(self, rollouts: OrderedRollouts, ahead: Ahead) -> None:
        super().__init__(rollouts)
        self._ahead = ahead

    def draw(self, counts: Ints) -> Draws:
        self._ahead.wait()
        return super().draw(counts)
