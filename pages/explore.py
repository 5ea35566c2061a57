"""One strategy on one trace."""

import streamlit as st

from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.runner import brute_force
from frugal_core.anchors.trust.warnings import run_warnings
from frugal_core.reporting.anchor_sentences import provenance, run_sentence
from frugal_core.reporting.figures.measures import answers_along
from frugal_core.reporting.html.report import trace_report
from frugal_core.reporting.tables import anchor_table
from pages.components import controls, data_sets, display, frame, text
from pages.components.anchors import chunk_view, presets, run_view, side_by_side, sidebar
from pages.state import choices, replays, view

with frame.page("Explore"):
    with st.sidebar:
        data = data_sets.pick_data_set()
        trace = data_sets.pick_trace(data)
        conditions = choices.stored_conditions()
        sidebar.draw_target(conditions.target)
        strategy = sidebar.pick_strategy()

    view.tie("chunk", data.name, trace.id)
    view.tie("round", data.name, trace.id, strategy, conditions)
    run = replays.replayed(data, trace, strategy, conditions)
    full = brute_force(trace, conditions.target)
    position = run_view.chosen_chunk(run)
    top = st.container()
    with st.container():  # Holds the replay's progress slot, so that what follows keeps its place.
        if (rounds := run_view.round_control(len(run.rounds))) < len(run.rounds):
            run = replays.replayed(data, trace, strategy, conditions, rounds)

    with top:
        text.heading(trace.title, run_sentence(trace, run, full))
        run_view.warnings(run_warnings(trace, run))
        run_view.ranked_anchors(trace, run, position)
        run_view.metrics(trace, run, full)
        run_view.figure_and_text(trace, run, full, position)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            note = provenance([trace])
            if run.ending == "stopped":
                note += " The stored rollouts ran out before these settings were done."
            text.note(note)
            display.download(
                "HTML report", lambda: trace_report(trace, run, conditions.budget, conditions.order), "trace.html"
            )

    with st.sidebar:  # After the chart, which a slider's user is waiting for.
        sidebar.draw_settings(strategy, conditions)
        presets.apply_control()
        presets.save_control(strategy, conditions)

    names = [
        "Chunk",
        "Anchors",
        "Gaps",
        "Agreement",
        "Answers",
        "Side by side",
        "Other measures",
        "All chunks",
        "Question",
    ]
    if not full:
        names.remove("Agreement")
    if not any(chunk.answers for chunk in trace.chunks):
        names.remove("Answers")
    match controls.tabs(names, "tab"):
        case "Chunk":
            chunk_view.details(trace, run, full, position)
        case "Anchors":
            display.table(anchor_table(trace, run, 20).dropna(axis=1, how="all"), "anchors")
        case "Gaps":
            run_view.gaps(run)
        case "Agreement" if full:
            run_view.agreement(run, full)
        case "Answers":
            st.caption("How all the recorded rollouts ended, whether or not this run drew them.")
            display.chart(answers_along(trace), "answers")
        case "Side by side":
            side_by_side.show(data, trace, run, full, conditions)
        case "Other measures":
            run_view.other_measures(trace)
        case "All chunks":
            display.table(
                chunk_table(trace, run).dropna(axis=1, how="all"), "chunks", hide=("trace", "strategy", "source")
            )
        case _:
            text.prose(trace.question or "No question is recorded.")
    data_sets.show_problems()
