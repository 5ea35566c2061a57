"""Edit a sentence, or pick one of the model's own, and watch the two arms."""

import streamlit as st

from frugal_core.backends.model import embed
from frugal_core.common.formatting import count, shorten
from frugal_core.followups.alternatives import alternatives
from frugal_core.followups.arms import WHAT_IF, WhatIf
from frugal_core.followups.edits import Edit, EditKind, bare
from frugal_core.followups.whatif import what_if
from frugal_core.live.followup_context import Rollout
from frugal_core.reporting.figures.followups import arms_figure
from frugal_core.reporting.followup_sentences import alternative_table, what_if_note, what_if_sentence, what_if_warnings
from pages.components import controls, display, frame, live, text
from pages.components.anchors import run_view
from pages.components.followups import results
from pages.state import view
from pages.state.followup_jobs import LiveTrace, ShownTrace
from pages.state.sharing import read_only

_KINDS: dict[EditKind, str] = {"replace": "Replace", "delete": "Delete", "insert": "Add after it"}
_ENDINGS = {1: "success", 0: "failure"}


def _arms(result: WhatIf) -> None:
    text.section(what_if_sentence(result))
    display.chart(arms_figure(result), "arms")


def _rollout(title: str, rollouts: tuple[Rollout, ...], number: int) -> None:
    with st.container(border=True, height=260):
        if number < len(rollouts):
            rollout = rollouts[number]
            ending = _ENDINGS.get(rollout.outcome, f"left out ({rollout.problem})")
            text.note(f"{title}: {ending}" + (f", with {rollout.answer}" if rollout.answer else ""))
            text.prose(rollout.text)


def _title(result: WhatIf) -> str:
    return f"{result.edit} ({count(result.samples, 'rollout')})"


def _result(found: list[WhatIf], chunk: int) -> None:
    help = "All the edits that have been tried on this trace."
    here = next((number for number, each in enumerate(found) if each.edit.chunk == chunk), 0)
    view.tie("edit", chunk, len(found))
    result = found[controls.choose("Edit", range(len(found)), "edit", help, here, lambda n: _title(found[n]))]
    _arms(result)
    run_view.warnings(what_if_warnings(result))
    text.note(f"As written: “{shorten(result.sentence, 200)}” {what_if_note(result)}")
    number = controls.whole_number("Rollout", 1, max(len(result.changed), 1), 1, "pair", "In the order drawn.") - 1
    for column, title, arm in zip(
        st.columns(2), ("As written", "With the edit"), (result.unchanged, result.changed), strict=True
    ):
        with column:
            _rollout(title, arm, number)


def _own_words(shown_trace: ShownTrace, position: int, key: str) -> None:
    trace = shown_trace.trace
    if not (trace.chunks[position].sentences or trace.chunks[position].alternatives):
        st.caption("No rollout has been recorded here with what the model wrote instead.")
        return
    help = "Loads all-MiniLM-L6-v2, 91 MB. Otherwise only equal sentences are grouped."
    by_meaning = not read_only() and st.toggle("Group by meaning", key="by_meaning", help=help)
    table = alternative_table(alternatives(trace, position, embed if by_meaning else None))
    text.note(
        f"What the model wrote here itself, with the {trace.terms.rate_name} after each, and its effect against the "
        "trace’s own sentence. Among many, a few will look large by chance."
    )
    # The sentence goes last, or it would push its rate out of sight.
    shown = table[[*table.columns.drop("sentence"), "sentence"]].dropna(axis=1, how="all")
    display.table(
        shown, hide=("as_written", "rate_low", "rate_high"), percent=("rate", "effect", "low", "high"), height=250
    )

    def take() -> None:
        st.session_state[key] = st.session_state[f"{key}.own"] or st.session_state.get(key, "")
        view.change({"how": "replace"})

    if not read_only():
        options = table["sentence"].tolist()
        st.selectbox(
            "Try one of them", options, None, key=f"{key}.own", on_change=take, placeholder="Choose a sentence"
        )


def show(shown_trace: ShownTrace, live_trace: LiveTrace | None, position: int) -> None:
    at, sentence = results.live_position(shown_trace.trace, position), bare(shown_trace.trace.chunks[position].text)
    key, (left, right) = f"words.{shown_trace.trace.id}.{at}", st.columns(2, gap="medium")
    with right:
        _own_words(shown_trace, position, key)
    with left:
        text.prose(sentence)
        if live_trace:
            kind = controls.switch("The edit", list(_KINDS), "how", "What to do with it.", name=_KINDS.__getitem__)
            st.session_state.setdefault(key, sentence)
            key = key if kind == "replace" else f"{key}.added"
            words = (
                "" if kind == "delete" else st.text_area("The new words", key=key, height=110, persist_state="session")
            )
            if live.start_button("See what changes", *live_trace.spec.models):
                with frame.explained():
                    edit = Edit(at, kind, words)
                    live_trace.start("What if", [at], lambda context, _, job: what_if(context, edit, job.show))
                    view.forget("edit")
                    st.rerun()
    if not results.is_running(shown_trace, "What if", _arms) and (found := results.kept(shown_trace, WHAT_IF)):
        _result(found, at)
