"""The follow-ups of the selected sentence, and the model that they use."""

from dataclasses import replace

import streamlit as st

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.live.repeating import can_repeat, repeated
from frugal_core.anchors.live.saved import TRACE_RUN
from frugal_core.anchors.live.setup import Setup
from frugal_core.anchors.run import Run
from frugal_core.backends.money import Prices
from frugal_core.backends.protocol import Sampling
from frugal_core.rollouts.store import open_store
from frugal_core.scoring.judge import JudgeChoice
from pages.components import controls, live, text
from pages.components.followups import resilience_view, transplant_view, whatif_view
from pages.state import choices
from pages.state.checks import Checks, wants_check
from pages.state.followup_jobs import Place, Subject
from pages.state.settings import stored_settings
from pages.state.sharing import read_only

_QUESTIONS = {"edit": "Edit it", "resilience": "Does it come back?", "transplant": "Behind another prompt"}


def _subject(place: Place, strategy_name: str) -> Subject | None:
    """A live run brings its own model. For a recording, the visitor chooses one."""
    trace, budget = place.trace, stored_settings("followup", Budget())
    saved = open_store().runs.load(TRACE_RUN, trace.run_id) if trace.planned else None
    if read_only():
        return None
    if not (saved or (can_repeat(trace) and repeated(trace).chunks)):
        st.caption("A model can’t take this trace up: that needs its question, its whole text and its outcome’s rule.")
        return None
    strategy = choices.stored_strategy(strategy_name)
    with st.expander("Model and limits"):
        prices = stored_settings("prices", saved.prices if saved else Prices())
        with st.container(horizontal=True):
            controls.draw("followup", budget, only=["rollouts"])
            controls.draw("prices", prices, advanced=False)
        if saved and saved.model:
            text.note(f"This run’s own: {saved.experiment.model}.")
            setup = Setup(
                model=saved.model,
                judge=saved.judge_model,
                sampling=saved.experiment.sampling,
                rollouts=saved.experiment.cap,
                check=wants_check(),
            )
            controls.draw("live", Checks(check=setup.check))
            return Subject(place, saved.experiment, replace(setup, strategy=strategy, budget=budget, prices=prices))
        text.note(f"The recording is of {trace.model}. Another model answers for itself, not for that one.")
        model, sampling = live.pick_model(Sampling())
        row, judge = saved.experiment if saved else repeated(trace), stored_settings("live", JudgeChoice())
        if judged := row.outcome.kind == "judge":
            text.note(f"The judge is asked: {row.outcome.rubric}")
            controls.draw("live", judge)
    setup = Setup(model=model, judge=judge.beside(model) if judged else None, sampling=sampling, strategy=strategy)
    return Subject(place, row, replace(setup, budget=budget, prices=prices, check=wants_check()))


def show(place: Place, run: Run, position: int) -> None:
    chunk = place.trace.chunks[position]
    help = "Click another sentence in the chart or the text."
    question = controls.switch(f"Chunk {chunk.index}", list(_QUESTIONS), "ask", help, name=_QUESTIONS.__getitem__)
    body = st.container()
    subject = _subject(place, run.strategy)
    with body:
        if question == "edit":
            whatif_view.show(place, subject, position)
        elif question == "resilience":
            resilience_view.show(place, subject, run, position)
        else:
            transplant_view.show(place, subject)
