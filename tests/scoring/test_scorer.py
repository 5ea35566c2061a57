import pytest

from benchmarks.flat_traces import false_anchors
from frugal_core import FrugalError, Outcome, grade
from frugal_core.backends.protocol import Completion
from frugal_core.branching.voting import Branch
from frugal_core.common.thinking import COMMON, Thinking
from frugal_core.scoring.prefixes import concluding_chunk, prefix_at
from frugal_core.scoring.scorer import Scorer
from frugal_core.traces.splitting import split
from tests.support.faults import FAULTS
from tests.support.live import live
from tests.support.models import Scripted

HINTED = "Maybe the answer is 70. Let me work it out. The answer is 70. That took 3 steps. I hope it helps."
THOUGHT = "Perhaps the answer is 70. Let me check that.</think> The answer is 70. I hope it helps."
ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
GOLD, PATTERN = Outcome(kind="gold", gold="70"), Outcome(kind="pattern", pattern="is 70")


def verdict(trace, position, text, finish="end", outcome=GOLD, opening=""):
    chunks = split(trace)
    prefix = prefix_at(
        chunks, position, Thinking(opened=opening), concluding_chunk(chunks, explicit_only=outcome is not GOLD)
    )
    found = Scorer(outcome, "70").score(prefix, Completion(text, 5, finish))
    return found.problem or found.outcome


@pytest.mark.parametrize(
    ("position", "text", "finish", "expected"),
    [
        (1, " And then", "length", "cut off"),
        (1, " The answer is 70. But wait", "length", "cut off"),
        (1, "", "end", "empty"),
        (2, "\n\n", "end", "empty"),
        (1, " I give up.", "end", "no answer"),
        (1, " No, that is wrong. We get 65.", "end", 0),
        (2, " We get 70.", "end", 1),
        (3, "", "end", 1),
        (3, " That took 4 steps.", "end", 1),
        (4, " Goodbye.", "end", 1),
        (3, " Sorry, the answer is 65.", "end", 0),
        (3, " To check this", "length", "cut off"),
    ],
)
def test_a_rollout_is_scored_on_what_it_concluded(position, text, finish, expected):
    assert verdict(HINTED, position, text, finish) == expected


def test_a_guess_is_no_conclusion_even_if_the_trace_states_nothing_later():
    assert verdict("Maybe the answer is 70. Let me work it out. It all adds up.", 2, "") == "empty"


def test_the_last_kept_sentence_may_set_the_answer_up():
    assert verdict("It is a question of cities. The answer is:\n\nOnly this one.", 2, "\n\nRome") == 0


@pytest.mark.parametrize(
    ("position", "text", "expected"),
    [
        (1, " So the answer is 70.", "thinking never closed"),
        (1, " So the answer is 70.</think>", "empty"),
        (1, " So the answer is 70.</think> It is 65.", 0),
        (1, " Fine.</think> It is 70.", 1),
        (3, "", 1),
    ],
)
def test_only_what_follows_the_thinking_counts(position, text, expected):
    assert verdict(THOUGHT, position, text, opening="<think>") == expected


def test_channels_are_thinking_too():
    trace = f"{ANALYSIS}Perhaps 70 will do. Let me check that.{FINAL}The answer is 70."
    assert verdict(trace, 1, " The answer is 70.") == "thinking never closed"
    assert verdict(trace, 1, f" The answer is 70.{FINAL}It is 65.<|return|>") == 0


@pytest.mark.parametrize(
    ("text", "finish", "expected"), [(" So it is 70, or", "length", "cut off"), ("", "end", "empty")]
)
def test_a_pattern_does_not_rescue_an_unfinished_rollout(text, finish, expected):
    assert verdict(HINTED, 1, text, finish, PATTERN) == expected


def test_branches_and_graded_texts_are_not_read_from_inside_their_thinking():
    assert (
        Branch.of(Completion("The answer is 70.", 5, "end"), COMMON.after_prompt("Assistant: <think>\n")).answer is None
    )
    assert grade("<think>So the answer is 70. Wait", "70") == (None, False, "thinking never closed")


def test_a_pasted_trace_may_be_thinking_alone_but_a_written_one_may_not():
    thinking = " <think> First this is done. So the answer is 7."
    model = Scripted(lambda prompt, _: thinking if prompt.endswith("A:") else "</think> The answer is 7.")
    assert live(model, "paper", text=thinking, cap=2).run.successes.tolist() == [0, 2]
    with pytest.raises(FrugalError, match="thinking never closed"):
        live(model, text="")


@pytest.mark.parametrize("share", [0.3, 0.6])
@pytest.mark.parametrize("fault", FAULTS)
def test_faults_make_no_anchor_in_a_flat_trace(fault, share):
    assert false_anchors(fault, share, traces=4) == 0
