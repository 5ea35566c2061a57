"""Listing, renaming and deleting saved runs."""

import pandas as pd
import streamlit as st

from frugal_core.common.formatting import moment, shorten
from frugal_core.rollouts.store import SavedRun, Store
from pages.components import controls, display, frame


def menu(run: SavedRun, store: Store) -> None:
    """Its widgets are keyed by the run, so a second click can't reach the run that takes its place."""
    if frame.read_only():
        return
    with st.popover("Rename or delete", key=f"menu.{run.id}"), frame.explained():
        with st.form(f"rename.{run.id}", border=False):
            name = st.text_input("Name", shorten(run.title, 200), key=f"name.{run.id}")
            if st.form_submit_button("Rename"):
                store.runs.rename(run.id, name)
                st.rerun()
        st.caption("Deleting removes the run. Its rollouts stay stored, so repeating it costs nothing.")
        if st.button("Delete this run", key=f"delete.{run.id}", icon=":material/delete:"):
            store.runs.delete(run.id)
            st.rerun()


def table(store: Store) -> None:
    if not (runs := {run.id: run for run in store.runs.listed()}):
        st.caption("Runs of Solve, Trace and `frugal eval` are listed here. There are none yet.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = controls.distinct_names(list(runs), lambda id: f"{runs[id].kind}: {shorten(runs[id].title, 100)}")
        menu(runs[st.selectbox("Run", list(runs), format_func=titles.__getitem__)], store)
    rows = [(run.title, run.kind, moment(run.saved), run.id) for run in runs.values()]
    display.table(pd.DataFrame(rows, columns=["name", "kind", "saved", "id"]))
