"""The two faces of the Trace page: a new trace before anything is spent, and a saved run."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from frugal_core.anchors.live.estimate import Prices, Shape, estimate
from frugal_core.anchors.live.pace import pace_of
from frugal_core.anchors.live.recorded import recorded_trace
from frugal_core.anchors.live.saved import SavedTrace
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.anchors.replay_sampler import RECORDED
from frugal_core.anchors.runner import replay
from frugal_core.common import limits
from frugal_core.common.formatting import count, duration
from frugal_core.common.paths import SHIPPED
from frugal_core.datasets.library import OWN_RUNS
from frugal_core.datasets.questions import load_questions
from frugal_core.reporting.anchor_sentences import provenance, run_sentence
from frugal_core.reporting.cost_sentences import basis_sentence, widening_sentence
from frugal_core.reporting.html.report import trace_report
from frugal_core.reporting.html.trace_text import chunks_html
from frugal_core.rollouts.store import Store
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.splitting import split
from pages.components import display, live, text
from pages.components.anchors import run_view
from pages.components.trace import live_view
from pages.state import choices, trace_jobs, view

_LONGEST = 200_000


def _edited_draft() -> TraceInput:
    """The draft lives in the session, not the URL: it can be long. The Solve page can put one there."""
    example = load_questions(SHIPPED / "traced.jsonl")[0]
    draft: TraceInput = st.session_state.setdefault("draft", TraceInput(example.text, example.trace))
    if draft.text == example.trace and draft.question != example.text:  # The example's trace goes with its question.
        draft = st.session_state["draft"] = replace(draft, text="")

    def field(name: str) -> dict[str, Any]:
        def keep() -> None:
            st.session_state["draft"] = replace(st.session_state["draft"], **{name: st.session_state[f"draft.{name}"]})

        st.session_state[f"draft.{name}"] = getattr(draft, name)
        return {"key": f"draft.{name}", "on_change": keep}

    st.text_area("Question", height=80, **field("question"))
    st.text_input("Instruction", help="Follows the question in the prompt.", **field("instruction"))
    st.text_area("Trace", height=230, placeholder="Paste a trace, or have the model write one.", **field("text"))
    limits.check(len(draft.text), _LONGEST, "characters in a pasted trace")
    return draft


def _show_estimate(shape: Shape, setup: Setup, prices: Prices, store: Store) -> None:
    costs = estimate([shape], setup, pace_of(setup.model, store), prices)
    table = pd.DataFrame(costs.total)
    table.insert(4, "time", table.pop("seconds").map(duration))
    display.table(table, hide=() if table["money"].any() else ("money",))
    text.note(f"An estimate. {basis_sentence(costs)}")
    if (sentence := widening_sentence(costs)) and costs.widening:
        text.note(sentence)
        wider = {f"{setup.strategy.name}.width": costs.widening.width}
        st.button("Use wider rounds", icon=":material/speed:", on_click=view.change, args=(wider,))


def new_trace(setup: Setup, outcome: Outcome, prices: Prices, store: Store) -> None:
    if writing := trace_jobs.WRITING.get(st.session_state.get("writing", "")):
        if writing.running:
            live.follow(writing, text.prose)
            return
        del st.session_state["writing"]
        live.show_outcome(writing)
        if not (writing.error or writing.monitor.stop.is_set()):
            st.session_state["draft"] = replace(st.session_state["draft"], text=writing.latest or "")

    left, right = st.columns(2, gap="medium")
    with left:
        draft = _edited_draft()
        if live.start_button("Have the model write the trace", setup.model, primary=False):
            st.session_state["writing"] = trace_jobs.write(draft, setup)
            st.rerun()
    if not (chunks := split(draft.text)):
        right.caption("The chunks and the cost appear here once there is a trace.")
        return
    with right:
        st.markdown(f"**{count(len(chunks), 'chunk')}**")
        with st.container(height=250):
            text.markup(chunks_html(chunks))
        _show_estimate(Shape(draft.question, chunks), setup, prices, store)
        if live.start_button("Find its anchors", *setup.models):
            view.change({"study": trace_jobs.start(replace(draft, outcome=outcome), setup)})
            st.rerun()


def saved_run(saved: SavedTrace, setup: Setup, store: Store) -> None:
    experiment, preset = saved.experiment, saved.preset
    trace = recorded_trace(experiment, store)
    run = replay(trace, choices.preset_strategy(preset) or "paper", target=preset.target, budget=preset.budget)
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
    position = run_view.chosen_chunk(run)
    run_view.ranked_anchors(trace, run, position)
    run_view.metrics(trace, run, None)
    run_view.figure_and_text(trace, run, None, position)
    text.note(f"Model: {experiment.model}. {provenance([trace])}")
    live_view.read_rollouts(experiment, store, position)
