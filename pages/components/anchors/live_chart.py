"""The chart of a run, updated in place.

`st.plotly_chart` builds a new chart whenever the figure changes, which flickers and is the larger part of a slider's
delay. This draws with the same Plotly library, which an empty hidden chart makes Streamlit load.
"""

import plotly.graph_objects as go
import streamlit as st

from pages.components.anchors.reader import chunk_clicked

_CSS = """
.live-chart :is(.xtick, .ytick, .y2tick, .infolayer) text { fill: var(--st-text-color) !important; opacity: .8; }
.live-chart .gridlayer path { stroke: var(--st-border-color) !important; }
"""

_JS = """
export default function ({ data, parentElement, setTriggerValue }) {
  const plot = parentElement.querySelector(".live-chart");
  const { data: traces, layout } = JSON.parse(data);
  const clear = "rgba(0,0,0,0)", font = { family: getComputedStyle(plot).fontFamily };
  plot.style.height = `${layout.height}px`;
  const draw = async () => {
    if (!window.Plotly) return (plot.waiting = setTimeout(draw, 50));
    const looks = { paper_bgcolor: clear, plot_bgcolor: clear, font, width: plot.clientWidth };
    await Plotly.react(plot, traces, { ...layout, ...looks }, { displayModeBar: false });
    plot.removeAllListeners("plotly_click");
    plot.on("plotly_click", (event) => setTriggerValue("chunk", event.points[0].x));
  };
  clearTimeout(plot.waiting);
  draw();
  plot.observer ??= new ResizeObserver(() => {
    const width = plot.clientWidth;
    if (width && plot.layout && plot.layout.width !== width) Plotly.relayout(plot, { width });
  });
  plot.observer.observe(plot);
}
"""


def live_chart(figure: go.Figure, key: str) -> None:
    """A click on a point sets the view's chunk."""
    chart = st.components.v2.component(
        "live_chart", html='<div class="live-chart"></div>', css=_CSS, js=_JS, isolate_styles=False
    )
    with st.container(gap=None):
        chart(key=key, data=figure.to_json(validate=False), on_chunk_change=lambda: chunk_clicked(key))
        with st.container(key=f"hidden-{key}"):
            st.plotly_chart({"data": [{"type": "scatter"}]}, key=f"loader-{key}", theme=None)
