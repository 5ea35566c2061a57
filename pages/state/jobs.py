"""Work on a thread of its own, which outlives the page that started it."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from frugal_core.common.errors import USER_ERRORS, FrugalError, Stopped, describe
from frugal_core.rollouts.monitor import Monitor

T = TypeVar("T")

_MOST_RUNNING = 16
_MOST_KEPT = 32


class Job(Generic[T]):
    """`work` publishes what it has so far through `show` and `report`. Any thread may read it."""

    def __init__(self, work: Callable[["Job[T]"], None]) -> None:
        self.monitor = Monitor(progress=self.report)
        self.latest: T | None = None
        self.status = (0.0, "Starting. A local model is loaded first, and downloaded if it is new.")
        self.error: str | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def show(self, latest: T) -> None:
        self.latest = latest

    def report(self, done: float, total: float, words: str) -> None:
        self.status = (min(done / max(total, 1), 1.0), words)

    def _run(self, work: Callable[["Job[T]"], None]) -> None:
        try:
            work(self)
        except Stopped:
            pass  # The page tells by the monitor's stop.
        except USER_ERRORS as error:
            self.error = describe(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A run failed")
            self.error = f"The run failed unexpectedly ({type(error).__name__}). The terminal has the details."


class Jobs(Generic[T]):
    """The running jobs, and the last few finished ones, by id."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job[T]] = {}
        self._lock = threading.Lock()

    def get(self, id: str) -> Job[T] | None:
        return self._jobs.get(id)

    def start(self, id: str, work: Callable[[Job[T]], None]) -> None:
        with self._lock:
            finished = [key for key, job in self._jobs.items() if not job.running]
            if id in self._jobs and id not in finished:
                raise FrugalError("That run is still going. Stop it first.")
            if len(self._jobs) - len(finished) >= _MOST_RUNNING:
                raise FrugalError(f"{_MOST_RUNNING} runs are going already. Wait for one, or stop one.")
            for key in finished[:-_MOST_KEPT]:
                del self._jobs[key]
            self._jobs[id] = Job(work)
