"""HTML as one file that opens offline, or as a notebook shows it. Users' and models' text stays text."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from frugal_core.common.settings import as_text
from frugal_core.reporting.anchor_sentences import provenance
from frugal_core.reporting.html import trace_text
from frugal_core.traces.trace import Trace
from frugal_core.version import __version__

_CSS = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d232b; background: #fff;
  max-width: 1080px; margin: 2rem auto; padding: 0 1.5rem; }
h1 { margin-bottom: .2rem; line-height: 1.2; } h2 { margin-top: 2.2rem; font-size: 1.25rem; }
.lead { font-size: 1.15rem; margin-top: 0; } .note { color: #5b6572; font-size: .875rem; }
.warning { background: #fff6dd; border-left: 3px solid #e69f00; padding: .4rem .7rem; }
.prose { white-space: pre-wrap; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .9rem .3rem 0; border-bottom: 1px solid #dde2e8; text-align: left; }
body .anchors .chunk > span { white-space: normal; }
.scores { width: 100%; } .scores :is(th, td) + :is(th, td) { text-align: right; }
"""
_CONFIG = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
# The report can reach nothing outside itself.
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"


def figure_html(figure: go.Figure) -> str:
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config=_CONFIG))


def document(
    title: str,
    lead: str,
    sections: Mapping[str, str],
    settings: Sequence[tuple[str, Mapping[str, object]]],
    traces: Sequence[Trace],
) -> bytes:
    rows = [(name, ", ".join(f"{key} {as_text(value)}" for key, value in values.items())) for name, values in settings]
    rows.append(("model", ", ".join(dict.fromkeys(trace.model_name for trace in traces))))
    parts = {**sections, "Settings": pd.DataFrame(rows).to_html(index=False, header=False, border=0)}
    body = "".join(f"<h2>{escape(heading)}</h2>{content}" for heading, content in parts.items() if content)
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{escape(title)}</title><style>{_CSS}{trace_text.CSS}</style><script>{get_plotlyjs()}</script>"
        f'<h1>{escape(title)}</h1><p class="lead">{escape(lead)}</p><p class="note">{escape(provenance(traces))}</p>'
        f'{body}<p class="note">Made with Frugal {__version__} on {datetime.date.today()}.</p></html>'
    ).encode(errors="replace")


_MOST_ROWS = 20


def notebook_html(headline: str, table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    cells = table.to_html(index=False, border=0, max_rows=_MOST_ROWS, float_format="{:.2f}".format, na_rep="")
    below = "".join(f"<p><small>{escape(note)}</small></p>" for note in notes if note)
    # The classes keep MathJax from reading two prices as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(headline)}</b></p>{cells}{below}</div>'
