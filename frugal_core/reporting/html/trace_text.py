"""A trace's text as HTML, coloured by what a run found."""

import math
from collections.abc import Sequence

from frugal_core.anchors.run import Run
from frugal_core.reporting.figures import style
from frugal_core.reporting.html.mathtext import rich
from frugal_core.reporting.tables import anchor_table
from frugal_core.traces.label import Label
from frugal_core.traces.trace import Trace

_GLYPHS = {"IMPORTANT": "▲", "NEGLIGIBLE": "▼", "shift": "◆"}
_COLOURS = {label.name: mark.colour for label, mark in style.LABELS.items()} | {"shift": style.SHIFT.colour}

CSS = """
.trace { line-height: 1.45; font-size: .93rem; overflow-wrap: anywhere; }
.chunk { display: grid; grid-template-columns: 2.9em minmax(0, 1fr); gap: .4em; padding: .2em .4em; margin: 2px;
  border-left: 3px solid transparent; border-radius: 4px; }
.chunk > small { opacity: .7; text-align: right; font-variant-numeric: tabular-nums; padding-top: .15em; }
.chunk > span { white-space: pre-line; overflow-x: auto; overflow-y: hidden; }
.chunk.unsampled { opacity: .5; }
.anchors .chunk { grid-template-columns: 2.9em minmax(0, 1fr) 19em 6.5em; align-items: baseline; font-size: 1rem; }
.anchors .chunk > span { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.anchors .chunk > :nth-child(n+3) { text-align: right; font-variant-numeric: tabular-nums; }
.anchors .chunk.steady { opacity: .6; }
.anchors i { font-style: normal; font-size: .8em; opacity: .7; }
.anchors .chunk.unsampled { font-size: 1rem; opacity: 1; padding-block: 0; }
menclose { border: 1px solid; padding: 0 .2em; }
""" + "".join(
    f".chunk.{name} {{ border-color: {_COLOURS[name]}; background: {style.faded(_COLOURS[name], 0.13)}; }}"
    for name in _GLYPHS
)


def chunk_html(index: int, text: str, kind: str = "", more: str = "") -> str:
    number = f"<small>{_GLYPHS.get(kind, '')}{index}</small>"
    return f'<div class="chunk {kind}" data-chunk="{index}">{number}<span>{rich(text.strip())}</span>{more}</div>'


def chunks_html(chunks: Sequence[str]) -> str:
    return f'<div class="trace">{"".join(chunk_html(number, chunk) for number, chunk in enumerate(chunks))}</div>'


def trace_html(trace: Trace, run: Run) -> str:
    if run.target.kind == "label":
        kinds = [Label(label).name for label in run.estimate.label.tolist()]
    else:
        kinds = ["shift" if shift else "" for shift in run.estimate.shift]
    by_index = dict(zip(run.indices.tolist(), kinds, strict=True))
    chunks = (chunk_html(chunk.index, chunk.text, by_index.get(chunk.index, "unsampled")) for chunk in trace.all_chunks)
    return f'<div class="trace">{"".join(chunks)}</div>'


def anchors_html(trace: Trace, run: Run, most: int) -> str:
    """The sentences that moved the rate most, ranked, with the rate before and after."""
    level = f"{run.estimate.confidence:.0%}"
    headings = ("Anchors, ranked", f"{trace.terms.rate_name} before → after ({level} intervals)", "shift?")
    rows = [
        f'<div class="chunk unsampled"><small></small>{"".join(f"<span><i>{h}</i></span>" for h in headings)}</div>'
    ]
    for row in anchor_table(trace, run, most).head(most).to_dict("records"):
        before, after = (
            f"<b>{row[side]:.0%}</b> <i>{100 * row[f'{side}_low']:.0f}–{100 * row[f'{side}_high']:.0f}</i>"
            for side in ("before", "after")
        )
        if math.isnan(row["probability"]):
            chance = "yes" if row["shift"] else "no"
        else:
            chance = f"{row['probability']:.0%} likely"
        numbers = f"<span>{before} → {after}</span><span>{chance}</span>"
        rows.append(chunk_html(row["chunk"], row["sentence"], "shift" if row["shift"] else "steady", numbers))
    return f'<div class="trace anchors">{"".join(rows)}</div>' if rows[1:] else ""
