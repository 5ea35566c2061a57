"""Tune branching on recorded votes."""

import streamlit as st

from frugal_core.branching.method import Method
from frugal_core.branching.stopping import LADDERS
from frugal_core.common.formatting import count, percent, points
from frugal_core.reporting.branching_sentences import PREFILL_VERDICT
from pages.components import controls, frame, missing, text
from pages.components.branching import calibration_view, vote_view
from pages.state import view
from pages.state.settings import stored_settings

with frame.page("Branching"):
    vote_sets = vote_view.vote_sets()
    with st.sidebar:
        help = "Published votes, and your own runs of `frugal eval --mode static`."
        vote_set = vote_sets[
            controls.choose("Recording", list(vote_sets), "votes", help, name=lambda id: vote_sets[id].title)
        ]
        method = stored_settings("replay", Method(max_branches=40))
        orders = vote_view.orders_of(vote_set, method.max_branches)
        signals = all(question.signals for question in orders.questions)
        help = "dynamic: stop when the vote is clear. prefill: decide from the prompt alone."
        prefill = signals and controls.switch("Mode", ["dynamic", "prefill"], "replay_mode", help) == "prefill"
        shown = ["min_branches", "low", "high", "signals"] if prefill else ["rule", LADDERS[method.rule][0]]
        if prefill:
            st.caption(PREFILL_VERDICT)
        elif orders.has_lengths:
            shown.append("schedule")
        else:
            method = method.but(schedule="waves")
        controls.draw("replay", method, only=["max_branches", *shown])
        if orders.most < method.max_branches:
            st.caption(f"This recording has {orders.most} branches a question, so no more are used.")
        vote_view.download_button()

    asked = view.peek("votes")
    missing.notice("votes", vote_sets, f"This link asks for the votes {asked}, which aren’t here. These are others.")
    method = method.but(max_branches=orders.most, min_branches=min(method.min_branches, orders.most) if prefill else 1)
    performance = orders.prefill(method) if prefill else orders.stop(method)
    accuracy, branches, tokens, wait, _ = performance.summary().values()
    text.heading(
        f"Branching on {vote_set.title}",
        f"{'Prefill difficulty' if prefill else f'The {method.rule} rule'} gets {percent(accuracy)} right with "
        f"{branches:.1f} branches a question. "
        f"Always using {orders.most} gets {percent(orders.static(orders.most).correct.mean())}.",
    )
    columns = st.columns(4)
    columns[0].metric("Branches saved", percent(1 - branches / orders.most, 0))
    help = "The wait is in tokens decoded one after another. Tokens include those of cancelled branches."
    columns[1].metric(
        "Tokens a question", f"{tokens:,.0f}", f"a wait of {wait:,.0f}", "off", delta_arrow="off", help=help
    )
    for column, (name, cost) in zip(
        columns[2:], {f"static {orders.most}": orders.most, "static, equal cost": branches}.items(), strict=True
    ):
        gain = orders.against_static(performance, cost)
        interval = f"{points(gain.low)} to {points(gain.high)}"
        help = "Accuracy, paired by question on the same orders, with a 95% interval."
        column.metric(f"Against {name}", f"{points(gain.value)} points", interval, "off", delta_arrow="off", help=help)

    names = ["Accuracy and cost", "Questions", "Calibrate"]
    if signals:
        names.append("Difficulty")
    tab = controls.tabs(names, "look")
    if tab == "Accuracy and cost":
        vote_view.rules(orders, performance, method.schedule)
    elif tab == "Questions":
        vote_view.questions(orders, performance)
    elif tab == "Calibrate":
        calibration_view.show(vote_set.version, orders, method)
    else:
        vote_view.difficulty(orders, method)
    text.note(
        f"Data: recorded votes. {vote_set.credit}. "
        f"{count(len(orders.questions), 'question')}, {orders.repeats} orders each."
    )
