"""The follow-ups of the selected sentence, and the model that they use."""

import streamlit as st

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.run import Run
from frugal_core.anchors.target import SHIFT
from frugal_core.backends.money import Prices
from frugal_core.backends.protocol import Sampling
from frugal_core.catalogue.links import record_of
from frugal_core.live.repeating import can_repeat, repeated
from frugal_core.live.spec import Spec
from frugal_core.scoring.judge import JudgeChoice
from frugal_core.scoring.outcome import Outcome
from pages.components import controls, live, text
from pages.components.followups import resilience_view, transplant_view, whatif_view
from pages.state import choices
from pages.state.followup_jobs import LiveTrace, ShownTrace
from pages.state.settings import stored_settings
from pages.state.sharing import read_only
from pages.state.spending import stored_spec

_QUESTIONS = {"edit": "Edit it", "resilience": "Does it come back?", "transplant": "Behind another prompt"}


def _live_trace(shown_trace: ShownTrace, strategy_name: str) -> LiveTrace | None:
    """Draw the model and its limits, and return the `LiveTrace` to follow up. None if no model can take it up.

    A live run brings its own model. For a recording, the visitor chooses one.
    """
    trace, budget = shown_trace.trace, stored_settings("followup", Budget())
    if read_only():
        return None
    if not ((record := record_of(trace)) or (can_repeat(trace) and repeated(trace).chunks)):
        st.caption("A model can’t take this trace up: that needs its question, its whole text and its outcome’s rule.")
        return None
    spec = Spec(check=stored_spec().check)
    with st.expander("Model and limits"):
        prices = stored_settings("prices", record.spec.prices if record else Prices())
        with st.container(horizontal=True):
            controls.draw("followup", budget, only=["rollouts"])
            controls.draw("prices", prices, advanced=False)
        row = record.experiment if record else repeated(trace)
        if record and record.knows_its_model:
            text.note(f"This run’s own: {record.experiment.model}.")
            controls.draw("live", spec, only=["check"])
            spec = record.spec.but(check=spec.check, forced=False, confirm=0)
        else:
            text.note(f"The recording is of {trace.model}. Another model answers for itself, not for that one.")
            spec = _with_chosen_model(spec, row.outcome)
    return LiveTrace(
        shown_trace, row, spec.but(prices=prices).searching(choices.stored_strategy(strategy_name), SHIFT, budget)
    )


def _with_chosen_model(spec: Spec, outcome: Outcome) -> Spec:
    model, sampling = live.pick_model(Sampling())
    if outcome.kind != "judge":
        return spec.but(model=model, sampling=sampling)
    text.note(f"The judge is asked: {outcome.rubric}")
    controls.draw("live", judge := stored_settings("live", JudgeChoice()))
    return spec.but(model=model, judge=judge.beside(model), sampling=sampling)


def show(shown_trace: ShownTrace, run: Run, position: int) -> None:
    chunk = shown_trace.trace.chunks[position]
    help = "Click another sentence in the chart or the text."
    question = controls.switch(f"Chunk {chunk.index}", list(_QUESTIONS), "ask", help, name=_QUESTIONS.__getitem__)
    body = st.container()
    live_trace = _live_trace(shown_trace, run.strategy)
    with body:
        if question == "edit":
            whatif_view.show(shown_trace, live_trace, position)
        elif question == "resilience":
            resilience_view.show(shown_trace, live_trace, run, position)
        else:
            transplant_view.show(shown_trace, live_trace)
