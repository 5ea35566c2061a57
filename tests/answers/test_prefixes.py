"""How the kept part of a trace bears on the answer of a rollout."""

from frugal_core.answers import extract
from frugal_core.common.thinking import COMMON
from frugal_core.scoring.prefixes import concluding_chunk, prefix_at
from frugal_core.traces.splitting import split


def test_a_rollout_inherits_no_hedge():
    prefix = prefix_at(split("The answer is 5, or maybe 6. Let me count again."), 1, COMMON, None)
    assert extract(prefix.lead + " We get 6.").value == "6"


def test_an_answer_of_several_chunks_concludes_a_trace():
    chunks = split("I sort them all. Final answer:\n1. acorn squash\n2. birch bark\n\nI hope that helps.")
    conclusion = concluding_chunk(chunks, explicit_only=True)
    assert (len(chunks), conclusion) == (5, 1)
    assert extract(prefix_at(chunks, 4, COMMON, conclusion).lead).value == "acorn squash\nbirch bark"
