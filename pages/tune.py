"""Search for the cheapest settings that keep a quality."""

import streamlit as st

from frugal_core.anchors.evaluation.tuning import Goal
from frugal_core.reporting.anchor_sentences import provenance, tuning_sentence
from frugal_core.reporting.figures.tuning import frontier_figure
from pages.components import controls, data_sets, display, frame, text
from pages.components.anchors import presets, sidebar
from pages.state import choices, replays, view
from pages.state.settings import stored_settings

with frame.page("Tune"):
    with st.sidebar:
        data = data_sets.pick_data_set()
        conditions = choices.stored_conditions()
        sidebar.draw_target(conditions.target)
        strategy = sidebar.pick_strategy()
        goal = stored_settings("goal", Goal())
        controls.draw("goal", goal, advanced=False)
        with st.expander("More settings"):
            controls.draw("goal", goal, advanced=True)
            controls.draw("budget", conditions.budget)

    top = st.empty()
    with top:
        text.heading(f"Tuning {strategy.name} on {data.name}", "Searching. Touch any control to stop and start anew.")
    tuning = replays.tuned(data, type(strategy)(), goal, conditions)
    with top:
        text.heading(f"Tuning {strategy.name} on {data.name}", tuning_sentence(tuning))

    table = tuning.table()
    view.tie("point", data.name, strategy.name, goal, conditions)
    best = tuning.frontier.index(tuning.best or tuning.frontier[-1])
    number = view.read("point", best, lambda typed: table.index.tolist().index(int(typed)))
    chosen = tuning.frontier[number].strategy
    display.chart(
        frontier_figure(tuning, number),
        "frontier",
        lambda point: view.change({"point": point.get("customdata", number)}),
    )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        help = "Or click a point on the frontier."
        st.selectbox(
            "Settings",
            table.index.tolist(),
            format_func=table["settings"].__getitem__,
            help=help,
            **view.bind("point", number),
        )
        if st.button("Open in Explore", type="primary"):
            shown = data_sets.trace_keys(data, tuning.held_out[0]) | {"order.seed": goal.seed}
            view.go("explore", shown | choices.strategy_keys(chosen))
        presets.save_control(chosen, conditions)
    display.table(table, "frontier", hide=("samples", "tokens"))
    text.note(f"Scores from the third column on are for the held-out traces. {provenance(tuning.held_out)}")
