"""The trace's prefixes behind another prompt."""

import streamlit as st

from frugal_core.common.formatting import shorten
from frugal_core.followups.transplant import TRANSPLANT
from frugal_core.reporting.figures.followups import transplant_figure
from frugal_core.reporting.followup_sentences import transplant_sentence
from pages.components import display, frame, live, text
from pages.components.anchors import run_view
from pages.components.followups import results
from pages.state.followup_jobs import LiveTrace, ShownTrace


def show(shown_trace: ShownTrace, live_trace: LiveTrace | None) -> None:
    st.caption("Take a cue out of the prompt. If the rate still follows the trace, its reasoning carries the cue.")
    if live_trace:
        row, (left, right) = live_trace.row, st.columns(2)
        question = left.text_area("The other question", row.question, key=f"onto.{shown_trace.trace.id}")
        system = right.text_area(
            "The other system prompt", row.scenario.system, key=f"onto.system.{shown_trace.trace.id}"
        )
        help = "Two ordinary runs, with the sidebar’s strategy. Each gets half of the budget."
        if live.start_button("Run both", *live_trace.spec.models, help=help):
            with frame.explained():
                live_trace.transplant((question, row.scenario.with_system(system)))
                st.rerun()
    if results.is_running(shown_trace, "Transplant"):
        return
    for number, result in enumerate(results.kept(shown_trace, TRANSPLANT)):
        text.section(transplant_sentence(result))
        text.note(f"The other prompt: “{shorten(result.other.prompt, 300)}” Model: {result.model}.")
        run_view.warnings(list(dict.fromkeys(result.own.warnings + result.other.warnings)))
        display.chart(transplant_figure(result), f"transplant-{number}")
