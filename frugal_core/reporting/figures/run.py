"""One run on one trace: the curve above, what was spent below."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from frugal_core.anchors.evaluation.agreement import chunk_classes
from frugal_core.anchors.run import PROBABLE, Run, Selection
from frugal_core.common.arrays import Flags, Floats
from frugal_core.reporting.figures import style
from frugal_core.traces.label import Label
from frugal_core.traces.trace import Trace


def _axis_title(trace: Trace, importance: bool) -> str:
    name = trace.terms.rate_name
    if not importance:
        return name.capitalize()
    return f"Importance ({name} − base)" if trace.terms.inverted else f"Importance (base − {name})"


def _hovers(trace: Trace, run: Run) -> Any:
    rates, labels = trace.terms.shown(run.estimate.rate).tolist(), run.estimate.label.tolist()
    return np.array(
        [
            f"<b>Chunk {chunk.index}</b> · {Label(label).name} · {Selection(how).words}<br>"
            f"{trace.terms.rate_name} {rate:.2f} · {samples} rollouts<br>{style.hover_text(chunk.text)}"
            for chunk, rate, label, how, samples in zip(
                trace.chunks, rates, labels, run.how.tolist(), run.chunk_samples.tolist(), strict=True
            )
        ]
    )


def run_figure(
    trace: Trace, run: Run, full: Run | None, selected: int | None = None, height: int = 480, marked: Sequence[int] = ()
) -> go.Figure:
    """The importance curve for the label target, and the rate for the shift target. A point's x is its chunk."""
    importance = run.target.kind == "label"
    x, estimate, hovers = run.indices, run.estimate, _hovers(trace, run)

    def shown(rate: Floats) -> Floats:
        return trace.base - rate if importance else trace.terms.shown(rate)

    def points(name: str, where: Flags, y: Floats, marker: dict[str, Any], **more: Any) -> list[go.Scatter]:
        shared = {"mode": "markers", "hoverinfo": "text", "hovertext": hovers[where]}
        return [go.Scatter(x=x[where], y=y[where], name=name, marker=marker, **shared, **more)] if where.any() else []

    colour, y, sampled = style.method_mark(run.strategy).colour, shown(estimate.rate), run.scored > 0
    layers = [
        go.Scatter(
            x=np.append(x, x[::-1]),
            y=shown(np.append(estimate.low, estimate.high[::-1])),
            name=f"{estimate.confidence:.0%} interval",
            mode="none",
            fill="toself",
            fillcolor=style.faded(colour, 0.2),
            hoverinfo="skip",
        )
    ]
    lines = [(run.strategy, y, {"color": colour, "width": 2})]
    if full:
        lines.insert(0, ("brute force", shown(full.estimate.rate), {"color": style.GREY, "width": 1.2, "dash": "dot"}))
    layers += [go.Scatter(x=x, y=y, name=name, mode="lines", line=line, hoverinfo="skip") for name, y, line in lines]
    if run.unusable.any():
        least, most = (shown(bound) for bound in run.bounds)
        line = {"color": style.GOLD, "width": 1.2, "dash": "dash"}
        both = {"x": [*x, None, *x], "y": [*least, None, *most]}
        layers.append(go.Scatter(name="bounds, with those left out", mode="lines", line=line, hoverinfo="skip", **both))

    size = 7 if len(x) < 160 else 6
    classes = [(label.name, estimate.label == label, mark, size) for label, mark in style.LABELS.items()]
    if not importance:
        steady = style.LABELS[Label.UNCERTAIN]
        real = run.real_probability >= PROBABLE
        classes = [
            ("no shift", ~run.anchors, steady, size - 2),
            ("flagged, may be noise", run.anchors & ~real, style.DOUBTFUL_SHIFT, 11),
            ("probably real", real, style.SHIFT, 13),
        ]
    for name, members, mark, pixels in classes:
        marker = {"color": mark.colour, "symbol": mark.symbol, "size": np.where(sampled, pixels, pixels * 0.6)[members]}
        layers += points(
            name, members, y, marker | {"line": {"width": 2 if "open" in mark.symbol else 0}, "opacity": 1}
        )
    if full:
        cross = {"symbol": "x-thin", "size": 7, "line": {"color": style.RED, "width": 2}}
        layers += points(
            "brute force differs", chunk_classes(run) != chunk_classes(full), shown(full.estimate.rate), cross
        )

    for how, (fill, pattern) in style.SELECTIONS.items():
        if (where := run.how == how).any():
            bars = {
                "marker": {"color": fill, "pattern": {"shape": pattern, "fillmode": "overlay", "size": 5}},
            }
            spent = {"x": x[where], "y": run.chunk_samples[where], "hovertext": hovers[where], "hoverinfo": "text"}
            layers.append(go.Bar(name=how.words, yaxis="y2", width=0.85, **bars, **spent))
    tick = {"symbol": "circle-open", "size": 3, "color": style.GREY}
    layers += points("interpolated", ~sampled, np.zeros(len(x)), tick, yaxis="y2", cliponaxis=False)

    figure = style.finish(go.Figure(layers), height, "Chunk", _axis_title(trace, importance), barmode="overlay")
    margin = max(0.6, len(x) / 70)
    lowest = -1 if importance and not trace.base else 0
    figure.update_layout(
        xaxis={"anchor": "y2", "range": [x[0] - margin, x[-1] + margin], "showgrid": False},
        yaxis={"domain": [0.27, 1], "range": [lowest - 0.04, lowest + 1.04], "fixedrange": True},
        yaxis2={
            "domain": [0, 0.21],
            "title": "Rollouts",
            "zeroline": False,
            "rangemode": "tozero",
            "automargin": True,
            "fixedrange": True,
        },
        legend={"font": {"size": 11}, "itemsizing": "constant", "traceorder": "normal"},
    )
    if not importance:
        figure.update_layout(yaxis_tickformat=".0%")
    if marked:
        shade = {"marker_color": style.faded(style.GOLD, 0.3), "hoverinfo": "skip", "showlegend": False}
        figure.add_bar(x=list(marked), y=[1] * len(marked), base=lowest, width=1, **shade)
    if selected is not None:
        line = {"color": style.faded(style.GREY, 0.8), "width": 1}
        figure.add_shape(type="line", x0=selected, x1=selected, y0=0, y1=1, yref="paper", line=line, layer="below")
    return figure
