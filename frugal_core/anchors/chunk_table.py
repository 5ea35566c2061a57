"""A run as a table, a row a chunk. Rates are in the data's own terms, such as the blackmail rate."""

import numpy as np
import pandas as pd

from frugal_core.anchors.run import Run, Selection
from frugal_core.common.errors import FrugalError
from frugal_core.traces.terms import Label
from frugal_core.traces.trace import Trace


def chunk_table(trace: Trace, run: Run) -> pd.DataFrame:
    estimate, shown = run.estimate, trace.terms.shown
    low, high = np.sort([shown(estimate.low), shown(estimate.high)], axis=0)
    bound_low, bound_high = np.sort([shown(bound) for bound in run.bounds], axis=0)
    rate = shown(estimate.rate)
    table = pd.DataFrame(
        {
            "trace": trace.id,
            "chunk": run.indices,
            "strategy": run.strategy,
            "samples": run.chunk_samples,
            "label": [Label(label).name for label in estimate.label],
            "shift": estimate.shift,
            "rate": rate,
            "low": low,
            "high": high,
            "importance": run.base - estimate.rate,
            "change": -run.change if trace.terms.inverted else run.change,
            "label_probability": np.nan if estimate.label_probability is None else estimate.label_probability,
            "shift_probability": np.nan if estimate.shift_probability is None else estimate.shift_probability,
            "how": [Selection(how).words for how in run.how],
            "tokens": run.chunk_tokens.round().astype(int),
            "unusable": run.unusable,
            "source": trace.source,
            "text": [chunk.text.strip() for chunk in trace.chunks],
            "real_probability": run.real_probability,
            "bound_low": bound_low,
            "bound_high": bound_high,
            "fragile": run.fragile,
            "ruled_out": run.ruled_out,
        }
    )
    if shares := estimate.shares:
        return table.assign(total_variation=shares.distances, favoured=[*map(shares.favoured, range(len(table)))])
    return table


def share_table(trace: Trace, run: Run) -> pd.DataFrame:
    """For the `answers` target: a row for each chunk and each answer that the run has seen."""
    if not (shares := run.estimate.shares):
        raise FrugalError("Only the target `answers` estimates the shares of answers.")
    return pd.DataFrame(
        {
            "trace": trace.id,
            "chunk": np.repeat(run.indices, len(shares.names)),
            "strategy": run.strategy,
            "answer": shares.names * len(run.indices),
            "share": shares.share.ravel(),
            "low": shares.low.ravel(),
            "high": shares.high.ravel(),
            "drawn": shares.drawn.counts.ravel(),
        }
    )
