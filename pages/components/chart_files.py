"""Buttons that save a chart for a paper. The browser draws it anew, in black on white at a fixed size."""

from pathlib import Path

import plotly
import streamlit as st
from streamlit.components.v1 import declare_component

from frugal_core.reporting.figures.files import PAPER, PNG_SCALE

# The script leaves itself in a global, which Streamlit's own charts may later take over.
LOAD_JS = """
const loadPlotly = (url) => (window.frugalPlotly ??= new Promise((onload, onerror) =>
  document.head.append(Object.assign(document.createElement("script"), { src: url, onload, onerror }))
).then(() => window.Plotly));
"""


def plotly_url() -> str:
    """The URL of Plotly's script. Streamlit serves it from a declared component's folder, and the browser caches it."""
    folder = declare_component("plotly", Path(plotly.__file__).with_name("package_data"))
    return f"component/{folder.name}/plotly.min.js?version={plotly.__version__}"


_HTML = "<button>SVG</button><button>PNG</button>"
_CSS = """
button { font: inherit; color: inherit; background: none; border: 0; padding: .2rem .5rem; cursor: pointer; }
button:hover { color: var(--st-primary-color); }
"""
_JS = """
export default function ({ data: { spec, paper, scale, filename, library }, parentElement }) {
  for (const button of parentElement.querySelectorAll("button")) button.onclick = async () => {
    const { data, layout } = JSON.parse(spec), format = button.textContent.toLowerCase();
    const size = { width: paper.width, height: layout.height, scale: format === "png" ? scale : 1 };
    (await loadPlotly(library)).downloadImage({ data, layout: { ...layout, ...paper } }, { format, filename, ...size });
  };
}
"""


def image_buttons(spec: str, name: str) -> None:
    """Draw the buttons that save a chart as SVG or PNG. `spec` is a Plotly figure as JSON."""
    buttons = st.components.v2.component("chart_files", html=_HTML, css=_CSS, js=LOAD_JS + _JS)
    data = {"spec": spec, "paper": PAPER, "scale": PNG_SCALE, "filename": name, "library": plotly_url()}
    buttons(key=f"files.{name}", data=data, width=100)
