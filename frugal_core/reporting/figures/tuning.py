"""The frontier of a search."""

import plotly.graph_objects as go

from frugal_core.anchors.evaluation.tuning import Tuning
from frugal_core.reporting.figures import style
from frugal_core.reporting.figures.comparison import cost_axis


def frontier_figure(tuning: Tuning, chosen: int) -> go.Figure:
    """A frontier point's `customdata` is its number."""
    goal, frontier, title = tuning.goal, tuning.frontier, style.MEASURE_TITLES[tuning.goal.measure]
    mark, faint = style.method_mark(frontier[0].strategy.name), style.faded(style.GREY, 0.45)
    figure = go.Figure()
    xs, ys = [goal.spent(score) for score in tuning.tried], [goal.quality(score) for score in tuning.tried]
    figure.add_scatter(
        x=xs, y=ys, mode="markers", name="every trial", marker={"color": faint, "size": 6}, hoverinfo="skip"
    )
    shared = {
        "mode": "lines+markers",
        "customdata": list(range(len(frontier))),
        "text": [style.hover_text(settings) for settings in tuning.table()["settings"]],
        "hovertemplate": "%{text}<br>%{x:.1%} spent, " + title + " %{y:.3f}",
        "unselected": {"marker": {"opacity": 1}},
    }
    searched, held_out = [point.searched for point in frontier], [point.held_out for point in frontier]
    for name, scores, line, size in (
        ("frontier in the search", searched, {"color": style.GREY, "dash": "dot"}, 6),
        ("the same on held-out traces", held_out, {"color": mark.colour}, 11),
    ):
        xs, ys = [goal.spent(score) for score in scores], [getattr(score, goal.measure) for score in scores]
        figure.add_scatter(x=xs, y=ys, name=name, line=line, marker={"size": size, "symbol": mark.symbol}, **shared)
    ring = {"symbol": "circle-open", "size": 22, "color": style.ORANGE, "line": {"width": 3}}
    figure.add_scatter(x=[xs[chosen]], y=[ys[chosen]], mode="markers", name="chosen", marker=ring, hoverinfo="skip")
    figure.add_hline(goal.at_least, line={"color": style.GREY, "dash": "dash", "width": 1}, annotation_text="goal")
    return cost_axis(style.finish(figure, 400, f"{goal.cost.capitalize()} spent, as a share of brute force", title))
