"""The ways to get data in, and out again."""

import streamlit as st

from frugal_core.common import limits
from frugal_core.common.errors import Stopped
from frugal_core.common.formatting import size
from frugal_core.datasets import library
from frugal_core.datasets.downloads.published import PUBLISHED, download_rates
from frugal_core.datasets.downloads.rollouts import RolloutDownload, plan_rollouts
from frugal_core.datasets.readers.tabular import SUFFIXES
from frugal_core.datasets.uploads import add_upload
from pages.components import frame, live
from pages.state.jobs import Job, Jobs
from pages.state.progress import progress_bar

_DOWNLOADS = Jobs[None]()


def _start(plan: RolloutDownload) -> None:
    def work(job: Job[None]) -> None:
        def progress(done: float, total: float, words: str) -> None:
            if job.monitor.stop.is_set():
                raise Stopped
            job.report(done, total, words)

        job.monitor.warnings.extend(plan.run(progress))

    _DOWNLOADS.start("rollouts", work)


def downloads() -> None:
    if (job := _DOWNLOADS.get("rollouts")) and job.running:
        live.follow(job, lambda _: None)
        return
    left, right = st.columns([1, 2])
    name = left.selectbox(
        "Published data", list(PUBLISHED), help="From the Thought Anchors and Thought Branches studies."
    )
    ids = right.multiselect("Problems or scenarios", PUBLISHED[name].ids, placeholder="All")
    with st.container(horizontal=True):
        rates = st.button("Get the rates (a few MB)", type="primary", icon=":material/download:")
        ask = st.button("Check the size of the full rollouts")
    with frame.explained():
        if rates:
            with progress_bar() as progress:
                download_rates(name, ids, progress)
            st.rerun()
        if ask:
            with st.spinner("Listing the files…"):
                st.session_state["plan"] = plan_rollouts(name, ids)
    plan = st.session_state.get("plan")
    if plan and (plan.name, plan.ids) == (name, tuple(sorted(ids))):
        st.caption(
            "They are reduced as they arrive, so only a small part stays on disk. An interrupted download resumes."
        )
        if st.button(f"Download {size(plan.bytes)}", icon=":material/download:"):
            _start(st.session_state.pop("plan"))
            st.rerun()
    if job:
        live.show_outcome(job)


def upload() -> None:
    st.markdown(
        "A table needs `chunk`, `base` (1 if the trace itself succeeded) and either `outcome` with a row for each "
        "rollout, or `successes` and `rollouts` with a row for each chunk. `trace` and `text` are optional."
    )
    kinds = [*SUFFIXES, ".zip", ".gz"]
    file = st.file_uploader("A table, or a zip of trace folders", kinds, max_upload_size=limits.FILE_BYTES // 2**20)
    if file and st.session_state.get("_uploaded") != file.file_id:
        with frame.explained():
            _, problems = add_upload(file.name, file.getvalue())
            st.session_state.update(_uploaded=file.file_id, _upload_problems=problems)
            st.rerun()
    if file:
        st.success("Added. It is in the list above.")
        if problems := st.session_state["_upload_problems"]:
            st.text("\n".join(problems))


def folder() -> None:
    with st.form("folder", border=False):
        path = st.text_input("Folder on this machine", help="Any level of a Thought Anchors tree. It is read in place.")
        if st.form_submit_button("Add") and path.strip():
            with frame.explained():
                library.add_folder(path.strip().strip("\"'"))
                st.rerun()


def removal() -> None:
    if not (places := [place for place in library.places() if place.removable]):
        st.caption("Downloads, uploads and added folders can be removed here. There are none.")
        return
    place = st.selectbox("What to remove", places, format_func=lambda place: f"{place.kind}: {place.path}")
    forget = place.kind == "added folder"
    with st.popover("Remove…"):
        st.write(
            "The folder stays on disk; Frugal only stops reading it."
            if forget
            else "This deletes Frugal’s copy for good."
        )
        if st.button("Forget it" if forget else "Delete it", type="primary"):
            library.remove(place)
            st.rerun()
