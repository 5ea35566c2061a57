"""A figure as a file for a paper, and as a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import write_whole

# Whatever the app's theme. At this width, 14 pixels are 9 points across a page's 6.5 inches.
PAPER: dict[str, Any] = {
    "width": 720,
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "font": {"family": "Helvetica, Arial, sans-serif", "size": 14, "color": "black"},
}
PNG_SCALE = 4
_FORMATS = ("svg", "png", "pdf")


def check_format(path: Path) -> str:
    if (format := path.suffix.lower()[1:]) not in _FORMATS:
        raise FrugalError(f"A figure's file ends in .svg, .png or .pdf, not {path.name}.")
    return format


def save_figure(figure: go.Figure, path: str | Path) -> None:
    """Write a figure as SVG, PNG or PDF, in black on white. Chrome or Chromium draws it."""
    import kaleido  # Slow to import.

    format, styled = check_format(Path(path)), go.Figure(figure).update_layout(**PAPER)
    size = {"width": PAPER["width"], "height": styled.layout.height, "scale": PNG_SCALE if format == "png" else 1}
    try:
        content = kaleido.calc_fig_sync(styled, opts={"format": format, **size}, kopts={"mathjax": False})
    except kaleido.errors.ChromeNotFoundError as error:
        raise FrugalError(
            "Saving a figure needs Chrome or Chromium. Install one, or download it in the app."
        ) from error
    write_whole(Path(path), content)


def _values(layer: Any, axis: str, layout: go.Layout) -> Any:
    """A layer's values along an axis, or their names where the axis shows names in place of numbers."""
    values, ticks = getattr(layer, axis), layout[f"{axis}axis"]
    if values is not None and ticks.ticktext is not None and ticks.type != "log":
        names = dict(zip(ticks.tickvals, ticks.ticktext, strict=True))
        return [names.get(value, value) for value in values]
    return values


def figure_table(figure: go.Figure) -> pd.DataFrame:
    """The points of a figure's lines, marks and bars, and the cells of its heat maps as they are drawn."""
    parts = []
    for layer in figure.data:
        x, y = (_values(layer, axis, figure.layout) for axis in "xy")
        if layer.type == "heatmap":
            cells = pd.DataFrame(np.asarray(layer.z, float), index=y, columns=x).rename_axis("y").reset_index()
            parts.append(cells.melt("y", var_name="x").dropna().assign(series=layer.name or ""))
        elif x is not None and y is not None:
            parts.append(pd.DataFrame({"series": layer.name or "", "x": np.ravel(x), "y": np.ravel(y)}))
    return pd.concat(parts) if parts else pd.DataFrame(columns=["series", "x", "y"])
