"""Two configurations on one trace."""

import streamlit as st

from frugal_core.anchors.run import Run
from frugal_core.catalogue.library import DataSet
from frugal_core.common.formatting import count
from frugal_core.reporting.anchor_sentences import run_sentence
from frugal_core.reporting.figures.run import RunChart
from frugal_core.reporting.tables import difference_table
from frugal_core.traces.trace import Trace
from pages.components import controls, display, text
from pages.state import choices, replays
from pages.state.settings import stored_settings


def show(data: DataSet, trace: Trace, first: Run, full: Run | None, conditions: choices.Conditions) -> Run:
    """Draw the sidebar's run, A, beside a run B, and return B.

    B has settings of its own, so it can be the same strategy.
    """
    with st.container(horizontal=True, vertical_alignment="bottom"):
        known = choices.strategies()
        help = "A is set in the sidebar. Both replay the same rollouts."
        name = controls.choose("Strategy B", list(known), "b", help, "hybrid" if first.strategy == "bayes" else "bayes")
        strategy = stored_settings(f"b.{name}", known[name]())
        with st.popover("Settings of B"):
            controls.draw(f"b.{name}", strategy)
    second = replays.replayed(data, trace, strategy, conditions)
    differences = difference_table(trace, first, second)
    for column, side, run in zip(st.columns(2), "AB", (first, second), strict=True):
        with column:
            text.note(f"{side}. {run_sentence(trace, run, full)}")
            figure = RunChart(trace, run, full, height=320, marked=differences["chunk"].tolist()).figure()
            display.chart(figure.update_layout(showlegend=False, margin_t=10), f"side.{side}")
    if differences.empty:
        text.section("They differ on 0 chunks")
    else:
        text.section(f"They differ on {count(len(differences), 'chunk')}, shaded above")
        display.table(differences, "differences")
    return second
