from dataclasses import replace

import numpy as np

from frugal_core import findings, replay
from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.target import SHIFT
from frugal_core.reporting.anchor_sentences import run_sentence
from frugal_core.reporting.findings_sentences import findings_warnings
from tests.support.traces import at_rates

WHOLE = at_rates(*[0.2] * 115, *[0.9] * 185, *[0.1] * 201)


def sampled_at(*stretches):
    """As a live run leaves it, which plans rollouts at every chunk."""
    chunks = (c if any(c.index in each for each in stretches) else replace(c, outcomes=()) for c in WHOLE.all_chunks)
    return replace(WHOLE, all_chunks=tuple(chunks), planned=100, question="Why?")


def test_a_run_says_nothing_of_the_sentences_beyond_it():
    run = replay(trace := sampled_at(range(100, 130)), "paper", target=SHIFT)
    table = chunk_table(trace, run)
    for column in ("real_probability", "change"):
        assert table["chunk"][table[column].notna()].tolist() == [*range(100, 129)]
    assert (np.flatnonzero(run.anchors).tolist(), run.likeliest[0]) == ([114], 114)
    assert run_sentence(trace, run, None).endswith("Not measured: 471 sentences beyond its reach.")


def test_findings_count_only_the_sentences_within_reach():
    found = findings([sampled_at(range(100, 130), range(400, 410))])
    table = found.sentences.table
    assert (found.groups[0].sentences, table["effect"].notna().sum()) == (38, 38)
    assert table.loc[299, ["effect", "real_probability", "rate"]].isna().all()
    assert "Not measured: 462 sentences beyond the reach of the runs." in findings_warnings(found)


def test_those_that_a_finished_search_passed_over_still_count():
    drawn = replay(WHOLE, "bayes", target=SHIFT).chunk_samples
    chunks = tuple(replace(c, outcomes=c.outcomes[:n]) for c, n in zip(WHOLE.all_chunks, drawn, strict=True))
    assert (drawn == 0).sum() > 100
    assert findings([replace(WHOLE, all_chunks=chunks, planned=100)]).groups[0].sentences == 500
