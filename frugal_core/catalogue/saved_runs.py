"""The saved runs of every kind, each with how far it got and what tells it from the others."""

from dataclasses import dataclass
from functools import lru_cache

from frugal_core.branching.evaluator import EVALUATION_RUN, saved_evaluation
from frugal_core.branching.solution import SOLUTION
from frugal_core.catalogue.evaluations import stored_evaluations, told_apart
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count
from frugal_core.live.record import TRACE_RUN
from frugal_core.live.records import load_record
from frugal_core.rollouts.store import SavedRun, Store


@dataclass(frozen=True)
class Described(SavedRun):
    """A saved run with its status and a summary of what it holds."""

    status: str
    summary: str


def described(store: Store, kind: str | None = None) -> list[Described]:
    """The saved runs of one kind or of all, each described, the latest first."""
    evaluations = stored_evaluations()[0] if kind in (None, EVALUATION_RUN.name) else []
    summaries = told_apart(evaluations, lambda each: f"{each.model}, {each.progress}")
    found = []
    for run in store.runs.listed(kind):
        try:
            if run.id in summaries:
                status, summary = saved_evaluation(store, run.id, run.title).status, summaries[run.id]
                found.append(Described(**vars(run), status=status, summary=summary))
            else:
                found.append(_described(run, store))
        except FrugalError:  # Opening it names the cause.
            found.append(Described(**vars(run), status="unreadable", summary=""))
    return found


@lru_cache(maxsize=20_000)
def _described(run: SavedRun, store: Store) -> Described:
    if run.kind == TRACE_RUN.name and (record := load_record(run.id, store)):
        return Described(**vars(run), status=record.status, summary=record.summary)
    if solution := store.runs.load(SOLUTION, run.id):
        return Described(**vars(run), status=solution.status, summary=count(solution.written, "branch"))
    return Described(**vars(run), status="unfinished", summary="")
