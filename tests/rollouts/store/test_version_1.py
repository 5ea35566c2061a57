"""version_1/ is what the first release stored, from a scripted model. Every later one must open it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from frugal_core import Method, Sampling, load_traces, load_votes, trace
from frugal_core.anchors.presets import load_preset
from frugal_core.branching.evaluator import run_evaluation
from frugal_core.branching.solution import SOLUTION
from frugal_core.branching.solver import Solver
from frugal_core.catalogue.entries import saved_traces
from frugal_core.catalogue.library import places
from frugal_core.rollouts.store import open_store
from frugal_core.traces.question import Question
from tests.support.apps import use_model
from tests.support.models import Scripted, client_of


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(Path(__file__).with_name("version_1"), home)
    with closing(sqlite3.connect(home / "frugal.sqlite")) as db:
        db.executescript((home / "frugal.sql").read_text())


def test_saved_runs_open_and_resume_without_the_model(monkeypatch):
    idle = use_model(monkeypatch, Scripted(None))
    assert open_store().runs.load(SOLUTION, "solved").answer == "7"
    solver = Solver(Method(mode="static", max_branches=2), Sampling())
    assert run_evaluation("quiz", [Question("Q?", "7")], solver, client_of(idle)).accuracy == 1
    assert trace("Q?", text="Add the numbers. The answer is 7.", strategy="paper", rollouts=3).run.samples == 6
    assert (idle.requests, len(open_store().runs.listed()), open_store().damage()) == (
        [],
        3 + 1,
        [],
    )  # The new run is a record too.


def test_files(home):
    [saved] = [entry.trace for entry in saved_traces(open_store()).entries]
    for path in ("export", "one.trace.json.gz"):
        assert load_traces(home / path)[0].all_chunks == saved.all_chunks
    assert load_votes(home / "evaluation.json")[0].answers == ("7", "7")
    assert (load_preset("cheap").build().effort, load_preset("cheap").budget.rollouts) == (3, 500)
    assert Path("/data/traces") in [place.path for place in places()]
