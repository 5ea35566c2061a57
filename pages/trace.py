"""Find the anchors of your own trace, with a live model."""

import streamlit as st

from frugal_core.anchors.live.estimate import Prices
from frugal_core.anchors.live.runs import SavedTrace
from frugal_core.backends.protocol import Sampling
from frugal_core.common.formatting import shorten
from frugal_core.rollouts.store import Store
from frugal_core.scoring.outcome import SUCCESS, Outcome
from pages.components import controls, frame, live, text
from pages.components.anchors import presets, sidebar
from pages.components.trace import forms, live_view
from pages.state import choices, trace_jobs, view
from pages.state.settings import stored_settings

with frame.page("Trace"):
    store = Store()
    with st.sidebar:
        outcome, options = stored_settings("outcome", Outcome()), stored_settings("live", trace_jobs.Options())
        controls.draw("outcome", outcome, only=["kind", outcome.field or ""])
        st.caption(f"A rollout succeeds when {SUCCESS[outcome.kind]}.")
        if outcome.kind == "judge" and not frame.read_only():
            controls.draw("live", options, only=["judge"])
        conditions = choices.stored_conditions()
        sidebar.draw_target(conditions.target)
        strategy = sidebar.pick_strategy()
        controls.draw(strategy.name, strategy, advanced=False)
        controls.draw("budget", conditions.budget, only=["rollouts"])
        prices = stored_settings("prices", Prices())
        with st.expander("More settings"):
            controls.draw("budget", conditions.budget, only=["tokens"])
            controls.draw("live", options, only=["rollouts", "forced"])
            controls.draw(strategy.name, strategy, advanced=True)
            controls.draw("prices", prices)
        model, sampling = live.pick_model(Sampling())
        presets.apply_control()
    setup = trace_jobs.Setup(model, sampling, outcome, options, strategy, conditions)

    text.heading(
        "Trace",
        "Restart a live model from the sentences of a trace, paying only for the rollouts that the strategy asks for.",
    )
    job = trace_jobs.JOBS.get(wanted := view.read("study", "", str))
    if job and job.running:
        live.follow(job, live_view.show)
    else:
        if job:  # It has ended: move on to the run that it saved, or back to the form.
            live.show_outcome(job)
            view.forget("study")
            view.suggest({"study": job.latest.trace.id if job.latest else wanted.removeprefix("more-")})
        titles = {"new": "A new trace"} | {
            run.id: f"Your run: {shorten(run.title, 120)}" for run in store.runs("trace")
        }
        id = (
            controls.choose("Start from", list(titles), "study", "Runs are saved as they go.", name=titles.__getitem__)
            if titles.keys() - {"new"}
            else "new"
        )
        if saved := SavedTrace.load(store, id):
            forms.saved_run(saved, setup, store)
        else:
            forms.new_trace(setup, prices, store)
