"""Chunks of a trace that can be clicked."""

import streamlit as st

from frugal_core.reporting.html import arcs, trace_text
from pages.state import view

_CSS = """
.pane { overflow-y: auto; position: relative; border: 1px solid var(--st-border-color); border-radius: .5rem;
  padding: .3rem; box-sizing: border-box; }
.pane .chunk { content-visibility: auto; contain-intrinsic-size: auto 2.6em; }
.chunk:not(.unsampled) { cursor: pointer; }
.chunk:not(.unsampled):hover { outline: 1px solid var(--st-border-color); }
.chunk.selected, .chunk.selected:hover { outline: 2px solid var(--st-primary-color); }
"""

# `data.html` comes from `trace_text`, which escapes all text.
_JS = """
export default function ({ data, parentElement, setTriggerValue }) {
  const pane = parentElement.querySelector(".reader");
  if (data.height) Object.assign(pane, { className: "reader pane", style: `height: ${data.height}px` });
  // Few chunks change from one run to the next, and laying out mathematics is slow, so the rest are kept.
  const fresh = document.createElement("template");
  fresh.innerHTML = data.html;
  pane.querySelector(".selected")?.classList.remove("selected");
  const [before, after] = [pane, fresh.content].map((root) => [...root.querySelectorAll(".chunk")]);
  if (before.length !== after.length || fresh.content.querySelector(".arcs")) pane.replaceChildren(fresh.content);
  else after.forEach((chunk, i) => chunk.isEqualNode(before[i]) || before[i].replaceWith(chunk));
  pane.onclick = (event) => {
    const chunk = event.target.closest(".chunk:not(.unsampled)");
    if (chunk) setTriggerValue("chunk", chunk.dataset.chunk);
  };
  const selected = pane.querySelector(`[data-chunk="${data.selected}"]`);
  if (!selected) return;
  selected.classList.add("selected");
  if (!data.height) return;
  const top = selected.offsetTop - pane.scrollTop;
  // Chunks get their true height only as they come into sight, which moves the target for a few frames.
  const approach = (frames) => {
    pane.scrollTop = selected.offsetTop - data.height / 3;
    if (frames) requestAnimationFrame(() => approach(frames - 1));
  };
  if (top < 0 || top + selected.offsetHeight > data.height) approach(10);
}
"""


def chunk_clicked(key: str) -> None:
    if (chunk := st.session_state[key].get("chunk")) is not None:
        view.change({"chunk": int(chunk)})


def reader(key: str, html: str, selected: int, height: int | None) -> None:
    """Draw chunks, a click on which sets the view's chunk.

    With a `height`, the pane scrolls and keeps the selected chunk in sight.
    """
    pane = st.components.v2.component(
        "trace_reader", html='<div class="reader"></div>', css=trace_text.CSS + arcs.CSS + _CSS, js=_JS
    )
    pane(
        key=key, data={"html": html, "selected": selected, "height": height}, on_chunk_change=lambda: chunk_clicked(key)
    )
