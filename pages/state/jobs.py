"""Work on a thread of its own, which outlives the page that started it."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from frugal_core.common.errors import USER_ERRORS, FrugalError, Stopped, describe
from frugal_core.rollouts.monitor import Monitor

T = TypeVar("T")

_MOST_RUNNING = 16
_MOST_KEPT = 32


class Listing(NamedTuple):
    """How other pages name a job, and the page and view that lead to it."""

    title: str
    page: str
    keys: Mapping[str, Any]


class Job(Generic[T]):
    """`work` publishes what it has so far through `show` and `report`. Any thread may read it."""

    def __init__(self, work: Callable[["Job[T]"], None], listing: Listing) -> None:
        self.listing = listing
        self.monitor = Monitor(progress=self.report, tell=lambda words: self.report(0, 1, words))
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

    def advance(self, done: float, total: float, words: str) -> None:
        """`report`, for work that has no other place at which to stop."""
        if self.monitor.stop.is_set():
            raise Stopped
        self.report(done, total, words)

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

    kinds: ClassVar[list["Jobs[Any]"]] = []

    def __init__(self) -> None:
        self._jobs: dict[str, Job[T]] = {}
        self._lock = threading.Lock()
        self.kinds.append(self)

    def get(self, id: str) -> Job[T] | None:
        return self._jobs.get(id)

    def running(self) -> dict[str, Job[T]]:
        with self._lock:
            return {id: job for id, job in self._jobs.items() if job.running}

    def start(self, id: str, work: Callable[[Job[T]], None], listing: Listing) -> None:
        with self._lock:
            finished = [key for key, job in self._jobs.items() if not job.running]
            if id in self._jobs and id not in finished:
                raise FrugalError("That run is still going. Stop it first.")
            if len(self._jobs) - len(finished) >= _MOST_RUNNING:
                raise FrugalError(f"{_MOST_RUNNING} runs are going already. Wait for one, or stop one.")
            for key in finished[:-_MOST_KEPT]:
                del self._jobs[key]
            self._jobs[id] = Job(work, listing)


def all_running() -> list[Job[Any]]:
    return [job for kind in Jobs.kinds for job in kind.running().values()]
