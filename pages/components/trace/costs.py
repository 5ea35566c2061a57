"""The estimate before a run."""

import pandas as pd
import streamlit as st

from frugal_core.anchors.live.estimate import CostEstimate
from frugal_core.backends.money import Prices
from frugal_core.common.formatting import duration
from frugal_core.reporting.cost_sentences import basis_sentence, limit_sentence, range_sentence, widening_sentence
from pages.components import display, text
from pages.state import view


def show(costs: CostEstimate, prices: Prices) -> None:
    table = pd.DataFrame(costs.total)
    table.insert(4, "time", table.pop("seconds").map(duration))
    display.table(table, hide=() if table["money"].any() else ("money",))
    if limit := limit_sentence(costs, prices):
        text.note(limit)
    text.note(f"{range_sentence(costs)} {basis_sentence(costs)}")
    if (sentence := widening_sentence(costs)) and costs.widening:
        text.note(sentence)
        wider = {f"{costs.total.strategy.plan}.width": costs.widening.width}
        st.button("Use wider rounds", icon=":material/speed:", on_click=view.change, args=(wider,))
