"""Progress of work that a page waits for."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from frugal_core.common.progress import Progress
from frugal_core.reporting.markdown import plain


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that goes when the work is done. Touching any control stops the work."""
    slot = st.empty()

    def report(done: float, total: float, words: str) -> None:
        slot.progress(min(done / max(total, 1), 1.0), plain(words))

    try:
        yield report
    finally:
        slot.empty()
