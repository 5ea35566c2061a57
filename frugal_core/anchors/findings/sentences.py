"""Every sentence of some traces in one table, with its effect. Grouping and searching start from this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from frugal_core.anchors.findings.evidence import Evidence, Measures, measures_of
from frugal_core.anchors.findings.observed import Observed, positions_in
from frugal_core.common.arrays import Flags, Floats
from frugal_core.common.errors import FrugalError
from frugal_core.common.progress import Progress, quiet
from frugal_core.traces.trace import Chunk, Trace

UNTAGGED = "(no tag)"


@dataclass(frozen=True, eq=False)
class Sentences:
    traces: tuple[Trace, ...]
    measures: tuple[Measures, ...]
    evidence: Evidence
    observed: Observed = field(repr=False)
    effects: Floats = field(repr=False)

    @classmethod
    def of(cls, traces: Sequence[Trace], evidence: Evidence, progress: Progress = quiet) -> "Sentences":
        measures = list[Measures]()
        for trace in traces:
            progress(len(measures), len(traces), "Reading each sentence’s rollouts")
            measures.append(measures_of(trace, evidence))
        return cls.from_measures(traces, measures, evidence, progress)

    @classmethod
    def from_measures(
        cls, traces: Sequence[Trace], measures: Sequence[Measures], evidence: Evidence, progress: Progress = quiet
    ) -> "Sentences":
        if not traces:
            raise FrugalError("There are no traces.")
        observed = Observed.of(traces, measures)
        measured = np.concatenate([*map(_measured, traces, measures)])
        return cls(tuple(traces), tuple(measures), evidence, observed, observed.effects(measured, progress))

    @cached_property
    def chunks(self) -> list[Chunk]:
        return [chunk for trace in self.traces for chunk in trace.chunks]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a sentence. `number` is its trace's place, and `effect` is NaN where it is not measured."""
        chunks = self.chunks
        numbers = np.repeat(np.arange(len(self.traces)), [len(trace.chunks) for trace in self.traces])
        columns = [*map(_columns, self.traces, self.measures)]
        return pd.DataFrame(
            {
                "number": numbers,
                "trace": pd.Categorical([trace.id for trace in self.traces]).take(numbers),
                "chunk": [chunk.index for chunk in chunks],
                "text": [chunk.text.strip() for chunk in chunks],
                "tags": [chunk.tags for chunk in chunks],
                "effect": self.effects,
                **{name: np.concatenate([each[name] for each in columns]) for name in columns[0]},
                "starred": [chunk.starred for chunk in chunks],
                "note": [chunk.note for chunk in chunks],
            }
        )

    @cached_property
    def tags(self) -> "pd.Series[str]":
        """By row of `table`. A sentence with several is there several times."""
        each = [tuple(dict.fromkeys(tags)) or (UNTAGGED,) for tags in self.table["tags"]]
        return pd.Series(each).explode()

    @property
    def beyond_reach(self) -> int:
        return sum(each.reached[:-1].count(False) for each in self.measures)

    @property
    def obscured(self) -> int:
        """How many of those within reach aren't measured because of the rollouts left out."""
        return sum(
            int((_known(t, m) & ~_measured(t, m)).sum()) for t, m in zip(self.traces, self.measures, strict=True)
        )


def _known(trace: Trace, measures: Measures) -> Flags:
    """The sentences that the run reached, and whose next one can be sampled too."""
    return np.asarray(np.append(np.diff(trace.indices) == 1, False) & measures.reached)


def _measured(trace: Trace, measures: Measures) -> Flags:
    return np.asarray(_known(trace, measures) & ~np.array(measures.obscured) & any(measures.rollouts))


def _columns(trace: Trace, measures: Measures) -> dict[str, np.ndarray]:
    rate, rollouts = trace.terms.shown(np.array(measures.rate)), np.array(measures.rollouts)
    return {
        "change": np.where(_measured(trace, measures), np.append(np.diff(rate), 0), np.nan),
        "real_probability": np.where(_known(trace, measures) & rollouts.any(), measures.real_probability, np.nan),
        "rate": np.where(measures.reached | (rollouts > 0), rate, np.nan),
        "rollouts": rollouts,
        "position": positions_in(trace),
    }
