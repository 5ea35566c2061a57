"""What is loaded, and getting more."""

import pandas as pd
import streamlit as st

from frugal_core.common.formatting import count, size
from frugal_core.datasets import library
from pages.components import adding, controls, data_sets, display, frame, text


def storage(data: library.DataSet) -> dict[str, str]:
    stored = data.bytes  # Walks the data set's files.
    return {"on disk": size(stored), "place": str(data.place.path)} if stored else {"on disk": "", "place": ""}


with frame.page("Data"):
    loaded = list(data_sets.library().data_sets.values())
    traces = sum(len(data.traces) for data in loaded)
    text.heading("Data", f"{count(traces, 'trace')} in {count(len(loaded), 'data set')} are ready to explore.")
    rows = [
        {
            "data set": data.name,
            "source": data.source,
            "from": data.place.kind,
            "traces": len(data.traces),
            "chunks": sum(len(trace.chunks) for trace in data.traces),
            "rollouts": sum(len(chunk.outcomes) for trace in data.traces for chunk in trace.chunks),
            "credit": data.credit or "Your own",
        }
        | ({} if frame.read_only() else storage(data))
        for data in loaded
    ]
    display.table(pd.DataFrame(rows), "data_sets", hide=("place",))
    data_sets.show_problems()

    if frame.read_only():
        st.caption("This app is shared read-only, so data can’t be added or removed.")
    else:
        match controls.tabs(["Download", "Upload", "Add a folder", "Remove"], "action"):
            case "Download":
                adding.downloads()
            case "Upload":
                adding.upload()
            case "Add a folder":
                adding.folder()
                st.button("Read all folders again", icon=":material/refresh:", type="tertiary", on_click=library.reload)
            case _:
                adding.removal()
