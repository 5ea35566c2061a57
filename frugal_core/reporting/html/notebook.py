"""Results as a notebook shows them. Users' and models' text stays text."""

from collections.abc import Iterable
from html import escape

import pandas as pd

_MOST_ROWS = 20


def notebook_html(headline: str, table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    cells = table.to_html(index=False, border=0, max_rows=_MOST_ROWS, float_format="{:.2f}".format, na_rep="")
    below = "".join(f"<p><small>{escape(note)}</small></p>" for note in notes if note)
    # The classes keep MathJax from reading two prices as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(headline)}</b></p>{cells}{below}</div>'
