"""Testing a server before anything is spent on it."""

import streamlit as st

from frugal_core.anchors.live.spec import Spec
from frugal_core.reporting.markdown import plain
from pages.components import live
from pages.state import trace_jobs
from pages.state.sharing import read_only


def button(spec: Spec) -> None:
    job, help = trace_jobs.CHECKS.get(trace_jobs.check_id(spec)), "A few tokens’ test of whether it can be resampled."
    if (
        spec.model.url
        and not read_only()
        and st.button("Check the server", help=help, disabled=bool(job and job.running))
    ):
        trace_jobs.check(spec)
        st.rerun()


def result(spec: Spec) -> None:
    if not (job := trace_jobs.CHECKS.get(trace_jobs.check_id(spec))):
        return
    if job.running:
        live.follow(job, lambda _: None)
        return
    live.show_outcome(job)
    if (check := job.latest) and check.ok:
        st.success(plain(" ".join([str(check), *(each.words for each in check.findings)])), icon=":material/check:")
    elif check:
        st.error(plain(str(check)), icon=":material/error:")
    for warning in check.warnings if check else ():
        st.warning(plain(warning), icon=":material/warning:")
