"""version_1/ is what the first release stored, from a scripted model. Every later one must open it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from frugal_core import Budget, Method, Outcome, Paper, Sampling, Solution, Target, load_traces, load_votes
from frugal_core.anchors.live.experiment import TraceInput, prepare
from frugal_core.anchors.live.runs import run_live, saved_traces
from frugal_core.anchors.presets import load_preset
from frugal_core.branching.evaluation import run_evaluation
from frugal_core.branching.solver import Solver
from frugal_core.datasets.library import places
from frugal_core.rollouts.store import Store
from frugal_core.traces.question import Question
from tests.support.models import Scripted


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(Path(__file__).with_name("version_1"), home)
    with closing(sqlite3.connect(home / "frugal.sqlite")) as db:
        db.executescript((home / "frugal.sql").read_text())


def test_saved_runs_open_and_resume_without_the_model():
    idle, store = Scripted(None), Store()
    assert Solution.parse(store.load("solved")).answer == "7"
    solver = Solver(idle, Method(mode="static", max_branches=2), Sampling(), store)
    assert run_evaluation(solver, "quiz", [Question("Q?", "7")]).accuracy == 1
    subject = prepare(idle, TraceInput("Q?", "Add the numbers. The answer is 7."), Outcome(), Sampling(), 3, store)
    assert run_live(subject, idle, store, Paper(), Target(), Budget()).run.samples == 6
    assert idle.calls == []


def test_files(home):
    [saved] = saved_traces(Store())
    for path in ("export", "one.trace.json.gz"):
        assert load_traces(home / path)[0].all_chunks == saved.all_chunks
    assert load_votes(home / "evaluation.json")[0].answers == ("7", "7")
    assert (load_preset("cheap").build().effort, load_preset("cheap").budget.rollouts) == (3, 500)
    assert Path("/data/traces") in [place.path for place in places()]
