"""A new trace, with its chunks and their cost, before anything is spent."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from frugal_core.anchors.live.estimate import Prices, Shape, estimate
from frugal_core.anchors.live.pace import pace_of
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.common import limits
from frugal_core.common.formatting import count, duration
from frugal_core.common.paths import SHIPPED
from frugal_core.datasets.questions import load_questions
from frugal_core.reporting.cost_sentences import basis_sentence, widening_sentence
from frugal_core.reporting.html.trace_text import chunks_html
from frugal_core.rollouts.store import Store
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.splitting import split
from pages.components import display, live, text
from pages.state import trace_jobs, view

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


def show(setup: Setup, outcome: Outcome, prices: Prices, store: Store) -> None:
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
