"""One strategy on one trace."""

from functools import partial

import streamlit as st

from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.warnings import run_warnings
from frugal_core.catalogue.links import folder_of
from frugal_core.reporting.anchor_sentences import provenance, run_sentence
from frugal_core.reporting.figures.run import RunChart
from frugal_core.reporting.html.report import trace_report
from frugal_core.reporting.tables import anchor_table
from pages.components import controls, data_sets, display, frame, missing, text
from pages.components.anchors import chart_first, chunk_view, run_view, side_by_side, sidebar
from pages.components.followups import links_view, panel
from pages.state import choices, view
from pages.state.explored import explored
from pages.state.followup_jobs import ShownTrace

with frame.page("Explore"):
    with st.sidebar:
        data = data_sets.pick_data_set()
        trace = data_sets.pick_trace(data)
        conditions = choices.stored_conditions()
        target_controls = st.container()
        strategy = sidebar.pick_strategy()

    def current_chart() -> RunChart:
        now = explored(data, trace, strategy.name)
        return run_view.chart_of(trace, now.run, now.full, now.position)

    missing.data(data, trace)
    shown = explored(data, trace, strategy.name)
    run, full, position = shown.run, shown.full, shown.position
    text.heading(trace.title, run_sentence(trace, run, full))
    run_view.warnings(run_warnings(trace, run))
    run_view.ranked_anchors(trace, run, position)
    run_view.metrics(trace, run, full)
    run_view.beside_text(
        run_view.chart_of(trace, run, full, position), position, partial(chart_first.chart, current_chart)
    )
    footer = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    with chart_first.controls():
        run_view.round_control(shown.rounds)
        with target_controls:
            sidebar.draw_target(conditions.target)
        with st.sidebar:
            sidebar.draw_settings(strategy, conditions)
    with st.sidebar:
        sidebar.apply_control()
        sidebar.save_control(strategy, conditions)

    names = [
        "Chunk",
        "What if",
        "Links",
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
    if not (trace.has_answers or run.estimate.shares):
        names.remove("Answers")
    beside = None
    tab = controls.tabs(names, "tab")
    shown_trace = ShownTrace(
        trace,
        data_sets.trace_keys(data, trace)
        | {"tab": tab, "chunk": trace.chunks[position].index, "ask": view.peek("ask")},
    )
    match tab:
        case "Chunk":
            chunk_view.details(trace, run, full, position)
        case "What if":
            panel.show(shown_trace, run, position)
        case "Links":
            links_view.show(shown_trace, folder_of(data.place.path, trace), trace.chunks[position].index)
        case "Anchors":
            display.table(anchor_table(trace, run, 20).dropna(axis=1, how="all"), "anchors")
        case "Gaps":
            run_view.gaps(run)
        case "Agreement" if full:
            run_view.agreement(run, full)
        case "Answers":
            run_view.answers(trace, run, full)
        case "Side by side":
            beside = side_by_side.show(data, trace, run, full, conditions)
        case "Other measures":
            run_view.other_measures(trace)
        case "All chunks":
            display.table(
                chunk_table(trace, run).dropna(axis=1, how="all"), "chunks", hide=("trace", "strategy", "source")
            )
        case _:
            text.prose(trace.scenario.transcript(trace.question) or "No question is recorded.")
    with footer:
        note = provenance([trace])
        if run.ending == "stopped":
            note += " The stored rollouts ran out before these settings were done."
        text.note(note)
        report = partial(trace_report, trace, run, conditions.budget, conditions.order, beside)
        display.download("HTML report", report, "trace.html")
        run_view.repeat_button(trace)
    data_sets.show_problems()
