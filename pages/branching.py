"""Tune branching on recorded votes."""

import streamlit as st

from frugal_core.branching.method import Method
from frugal_core.branching.stopping import LADDERS
from frugal_core.common.formatting import count, percent, points
from frugal_core.datasets.votes import download_votes
from pages.components import controls, frame, text
from pages.components.branching import vote_view
from pages.state.progress import progress_bar
from pages.state.settings import stored_settings

with frame.page("Branching"):
    recordings = vote_view.recordings()
    with st.sidebar:
        help = "Published votes, and your own runs of `frugal eval --mode static`."
        recording = recordings[
            controls.choose("Recording", list(recordings), "votes", help, name=lambda id: recordings[id].title)
        ]
        method = stored_settings("replay", Method(max_branches=40))
        orders = vote_view.orders_of(recording, method.max_branches)
        signals = all(question.signals for question in orders.questions)
        help = "dynamic: stop when the vote is clear. prefill: decide from the prompt alone."
        prefill = signals and controls.switch("Mode", ["dynamic", "prefill"], "replay_mode", help) == "prefill"
        shown = ["min_branches", "low", "high", "signals"] if prefill else ["rule", LADDERS[method.rule][0]]
        controls.draw("replay", method, only=["max_branches", *shown])
        if orders.most < method.max_branches:
            st.caption(f"This recording has {orders.most} branches a question, so no more are used.")
        if (
            not frame.read_only()
            and not any("/" in id for id in recordings)
            and st.button("Get published votes (5 MB)", icon=":material/download:")
        ):
            with frame.explained(), progress_bar() as progress:
                download_votes(progress)
                st.rerun()

    method = method.but(max_branches=orders.most, min_branches=min(method.min_branches, orders.most))
    outcome = orders.prefill(method) if prefill else orders.stop(method)
    accuracy, branches, tokens = outcome.summary().values()
    text.heading(
        f"Branching on {recording.title}",
        f"{'Prefill difficulty' if prefill else f'The {method.rule} rule'} gets {percent(accuracy)} right with "
        f"{branches:.1f} branches a question. "
        f"Always using {orders.most} gets {percent(orders.static(orders.most).correct.mean())}.",
    )
    columns = st.columns(4)
    columns[0].metric("Branches saved", percent(1 - branches / orders.most, 0))
    columns[1].metric("Tokens a question", f"{tokens:,.0f}")
    for column, (name, cost) in zip(
        columns[2:], {f"static {orders.most}": orders.most, "static, equal cost": branches}.items(), strict=True
    ):
        gain = orders.against_static(outcome, cost)
        interval = f"{points(gain.low)} to {points(gain.high)}"
        help = "Accuracy, paired by question on the same orders, with a 95% interval."
        column.metric(f"Against {name}", f"{points(gain.value)} points", interval, "off", delta_arrow="off", help=help)

    tab = controls.tabs(["Accuracy and cost", "Questions", *["Difficulty"] * signals], "look")
    if tab == "Accuracy and cost":
        vote_view.rules(orders, outcome)
    elif tab == "Questions":
        vote_view.questions(orders, outcome)
    else:
        vote_view.difficulty(orders, method)
    text.note(
        f"Data: recorded votes. {recording.credit}. "
        f"{count(len(orders.questions), 'question')}, {orders.repeats} orders each."
    )
