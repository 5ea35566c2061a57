"""A saved live run, and the ways to go on with it."""

from dataclasses import replace

import streamlit as st

from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.recorded import recorded_trace
from frugal_core.anchors.live.saved import SavedTrace
from frugal_core.anchors.live.setup import Setup
from frugal_core.anchors.replay_sampler import RECORDED
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import Paper
from frugal_core.anchors.trust.warnings import needs_more_tokens, run_warnings
from frugal_core.backends.protocol import MOST_TOKENS
from frugal_core.datasets.library import OWN_RUNS
from frugal_core.reporting.anchor_sentences import provenance, run_sentence
from frugal_core.reporting.html.report import trace_report
from frugal_core.reporting.html.trace_text import anchor_headings_html, anchor_html, anchor_list_html
from frugal_core.reporting.tables import anchor_table
from frugal_core.rollouts.store import Store
from frugal_core.traces.trace import Trace
from pages.components import display, live, text
from pages.components.anchors import run_view
from pages.components.anchors.reader import reader
from pages.components.trace import live_view
from pages.state import choices, trace_jobs, view

_MOST_ANCHORS = 8


def show(saved: SavedTrace, setup: Setup, confirm: int, store: Store) -> None:
    experiment, preset = saved.experiment, saved.preset
    trace = recorded_trace(experiment, store)
    strategy = choices.preset_strategy(preset) or Paper()
    run = replay(trace, strategy, target=preset.target, budget=preset.budget)
    text.section(run_sentence(trace, run, None))
    with st.container(horizontal=True, vertical_alignment="center"):
        if live.start_button("Go on with the sidebar’s settings", *setup.models, primary=run.ending != "finished"):
            view.change({"study": trace_jobs.resume(experiment, setup)})
            st.rerun()
        if st.button("Open in Explore"):
            shown = {"data": OWN_RUNS, "model": trace.model, "trace": trace.id, "round": "", "order.shuffle": False}
            view.go("explore", shown | choices.preset_keys(preset))
        display.download("HTML report", lambda: trace_report(trace, run, preset.budget, RECORDED), "trace.html")
        display.download("Export folders", lambda: live_view.zipped(experiment, store), "traces.zip")
        text.note(f"{run.ending.capitalize()}.")
    run_view.warnings(experiment.warnings + run_warnings(trace, run))
    if needs_more_tokens(trace, run):
        _offer_more_tokens(experiment, replace(setup, strategy=strategy, target=preset.target, budget=preset.budget))
    position = run_view.chosen_chunk(run)
    _anchors(experiment, trace, run, position, replace(setup, confirm=confirm))
    run_view.metrics(trace, run, None)
    run_view.figure_and_text(trace, run, None, position)
    text.note(f"Model: {experiment.model}. {provenance([trace])}")
    live_view.read_rollouts(experiment, store, position)


def _offer_more_tokens(experiment: Experiment, setup: Setup) -> None:
    limit = min(2 * experiment.sampling.max_tokens, MOST_TOKENS)
    if live.start_button(f"Go on with up to {limit:,} new tokens", *setup.models):
        longer = replace(experiment, sampling=experiment.sampling.but(max_tokens=limit))
        view.change({"study": trace_jobs.resume(longer, setup), "sampling.max_tokens": limit})
        st.rerun()


def _anchors(experiment: Experiment, trace: Trace, run: Run, selected: int, setup: Setup) -> None:
    """The list of anchors, each with a button that confirms it. In a live trace a chunk's index is its position."""
    with st.container(gap="xxsmall"):
        with st.columns([8, 1])[0]:
            reader("anchors", anchor_list_html([anchor_headings_html(trace, run)]), selected, None)
        for row in anchor_table(trace, run, 3).head(_MOST_ANCHORS).to_dict("records"):
            position, (left, right) = row["chunk"], st.columns([8, 1], vertical_alignment="center")
            with left:
                reader(f"anchor-{position}", anchor_list_html([anchor_html(row)]), selected, None)
            if all(len(chunk.fresh) >= setup.confirm for chunk in trace.chunks[position : position + 2]):
                continue
            help = f"Draw {setup.confirm} fresh rollouts on each side, for a size that the search hasn’t inflated."
            with right:
                if live.start_button("Confirm", *setup.models, primary=False, key=f"confirm.{position}", help=help):
                    view.change({"study": trace_jobs.confirm(experiment, position, setup)})
                    st.rerun()
