"""The effects of a file of edits, by group."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from frugal_core.followups.batches import CAVEAT, EDITS, batch_files
from frugal_core.reporting.figures.followups import edits_figure
from pages.components import controls, display, text

_POINTS = ("effect", "low", "high")


def show() -> None:
    batches = {batch.name: batch for batch in map(EDITS.read, batch_files())}
    with st.container(horizontal=True):
        batch = batches[controls.choose("File of edits", list(batches), "edits", "Run one with frugal whatif --file.")]
        by = controls.choose("Group the edits by", batch.groupings, "edits.by", "Their kind, the model, or a column.")
    groups = batch.groups(by)
    display.chart(edits_figure(groups), "edit-groups", data=groups)
    text.note(f"In brackets: edits. Bars have 90% intervals. {CAVEAT}")
    display.table(pd.DataFrame(map(asdict, batch.rows)).drop(columns=["id", "conditions"]), "edits", percent=_POINTS)
