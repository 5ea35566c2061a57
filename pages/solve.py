"""Answer a question with as few branches as it needs."""

import streamlit as st

from frugal_core.backends.protocol import Sampling
from frugal_core.branching.solution import Solution
from frugal_core.branching.waves import as_if
from frugal_core.common.formatting import shorten
from frugal_core.reporting.branching_sentences import answer_sentence
from frugal_core.rollouts.store import Store
from pages.components import controls, frame, live, text
from pages.components.branching import solution_view
from pages.state import solve_jobs, view

with frame.page("Solve"):
    store = Store()
    with st.sidebar:
        method = solution_view.pick_method()
        model, sampling = live.pick_model(Sampling())

    examples = {f"example-{number}": solution for number, solution in enumerate(solve_jobs.shipped().solutions, 1)}
    titles = {run.id: f"Your run: {run.title}" for run in store.runs("solve")}
    titles |= {id: f"Example: {solution.question}" for id, solution in examples.items()}
    if job := solve_jobs.JOBS.get(wanted := view.read("run", "", str)):
        titles = {wanted: "Your latest run"} | titles
    # The opening example is one whose vote is right, but not unanimous.
    opening = min(examples, key=lambda id: (not examples[id].correct, abs((examples[id].vote.confidence or 0) - 0.6)))

    text.heading(
        "Solve", "A model answers several times over and votes. Easy questions get few branches, and hard ones more."
    )
    help = "Examples are recorded runs of a real model. They follow the sliders without loading it."
    id = controls.choose(
        "Example or past run", list(titles), "run", help, default=opening, name=lambda id: shorten(titles[id], 130)
    )
    if id in examples:
        solution: Solution | None = as_if(examples[id], method)
    else:
        solution = Solution.parse(saved) if (saved := store.load(id)) else None

    if not frame.read_only():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            hint = "Type a question, or leave this empty to run the one below afresh."
            typed = st.text_area("Your question", key="question", height=68, placeholder=hint, persist_state="session")
            question = typed.strip() or (solution.question if solution else "")
            if live.start_button("Solve", model):
                view.change({"run": solve_jobs.start(question, model, method, sampling)})
                st.rerun()

    def show(solution: Solution) -> None:
        text.section(answer_sentence(solution))
        text.note(f"{solution.reason} {'Recorded from' if id in examples else 'Model:'} {solution.model}.")
        solution_view.overview(solution, method)
        solution_view.branches(solution)

    if job and (solution or job.error):
        live.show_outcome(job)
    if solution:
        show(solution)
    elif job and not job.error:
        live.follow(job, show)
