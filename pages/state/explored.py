"""What Explore shows of a trace, as the view has it."""

from dataclasses import dataclass

import streamlit as st

from frugal_core.anchors.run import Run
from frugal_core.catalogue.library import DataSet
from frugal_core.traces.trace import Trace
from pages.state import ahead, choices, replays, view


@dataclass(frozen=True)
class Explored:
    """The run that Explore shows, with its brute-force run and the position of the selected chunk."""

    run: Run  # Up to the round that is chosen.
    full: Run | None
    position: int
    rounds: int  # Of the whole run.


def chosen_chunk(run: Run) -> int:
    """The position of the chunk in the view; at first, the likeliest anchor."""
    indices = run.indices.tolist()
    likeliest = indices[run.likeliest[0]]
    return int(indices.index(view.read("chunk", likeliest, lambda typed: indices[indices.index(int(typed))])))


def explored(data: DataSet, trace: Trace, strategy_name: str) -> Explored:
    strategy, conditions = choices.stored_strategy(strategy_name), choices.stored_conditions()
    view.tie("chunk", data.name, trace.id)
    view.tie("round", data.name, trace.id, strategy, conditions)
    run = replays.replayed(data, trace, strategy, conditions)
    before, st.session_state["_explored"] = st.session_state.get("_explored", strategy), strategy
    if before != strategy:
        replays.replay_ahead(data, trace, ahead.nearby(before, strategy), conditions)
    position, rounds = chosen_chunk(run), max(len(run.rounds), 1)
    if (last := view.read("round", rounds, lambda typed: min(max(int(typed), 1), rounds))) < rounds:
        run = replays.replayed(data, trace, strategy, conditions, last)
    return Explored(run, replays.brute_force(data, trace, conditions.target), position, rounds)
