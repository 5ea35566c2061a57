"""Solving in the background, and the recorded examples."""

import uuid

import streamlit as st

from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Sampling
from frugal_core.branching.evaluation import EVALUATION, Evaluation
from frugal_core.branching.method import Method
from frugal_core.branching.solution import Solution
from frugal_core.branching.solver import Solver
from frugal_core.common.formatting import count
from frugal_core.common.paths import SHIPPED
from frugal_core.rollouts.store import Store
from pages.state.jobs import Job, Jobs, opened

JOBS = Jobs[Solution]()


@st.cache_resource(max_entries=1, show_spinner=False)
def shipped() -> Evaluation:
    return EVALUATION.read(SHIPPED / "evaluation.json.gz")


def start(question: str, model: Model, method: Method, sampling: Sampling) -> str:
    """Solve in the background. The id names the job, and then the saved run."""
    id, store = uuid.uuid4().hex[:12], Store()

    def work(job: Job[Solution]) -> None:
        backend = opened(model, job)

        def watch(solution: Solution) -> None:
            finished = sum(branch.finish is not None for branch in solution.branches)
            job.report(finished, method.max_branches, f"{count(finished, 'branch')} finished")
            job.show(solution)

        Solver(backend, method, sampling, store, method.mode != "static", watch, job.report, job.stop).solve_and_save(
            question, id=id
        )

    JOBS.start(id, work)
    return id
