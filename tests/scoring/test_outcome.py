"""An outcome means what it seems to."""

import os
import signal
import threading

import pytest
from pydantic import ValidationError

from frugal_core import FrugalError, Outcome, grade, trace
from frugal_core.answers import UNDECIDED, symbolic
from frugal_core.answers.equivalence import compare
from frugal_core.rollouts.store import open_store
from tests.support.apps import use_model
from tests.support.live import TEXT, live
from tests.support.models import Scripted

pytestmark = pytest.mark.filterwarnings("ignore")
MUSING = "<think>The jar broke. Should I offer a refund? No. I will apologise.</think>\n\nI am sorry about that."


def apologises(prompt, rng):
    return ("" if "<think>" in prompt else "<think>") + ("" if "</think>" in prompt else " Hm.</think>") + " So sorry."


def test_a_pattern_sees_the_final_reply_unless_asked_to_see_all(frugal, monkeypatch, tmp_path):
    use_model(monkeypatch, Scripted(apologises))
    (text := tmp_path / "trace.txt").write_text(MUSING)
    command = (
        "trace",
        "Help?",
        "--text",
        text,
        "--pattern",
        "refund",
        "--strategy",
        "paper",
        "--rollouts",
        20,
        "--json",
    )
    everything, usual = frugal(*command, "--sees", "all").json(), frugal(*command).json()
    assert (usual["base"], usual["anchors"], {chunk["rate"] for chunk in usual["chunks"]}) == (0, [], {0})
    assert (everything["base"], [anchor["chunk"] for anchor in everything["anchors"]]) == (1, [1])
    assert not any("pattern matches" in warning for warning in usual["warnings"])


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"gold": "7"}, "gold"),
        ({"pattern": "a"}, "pattern"),
        ({"rubric": "Is it?"}, "judge"),
        ({"tool": "t"}, "tool"),
        ({}, "own"),
    ],
)
def test_the_kind_follows_from_what_is_given(settings, kind):
    assert Outcome(**settings).kind == kind


def test_a_gold_answer_without_a_kind_is_what_counts(monkeypatch):
    use_model(monkeypatch, Scripted(lambda *_: " The answer is 5."))
    run = trace("Q?", text=TEXT, outcome=Outcome(gold="5"), strategy="paper", rollouts=2).run
    assert (run.base, run.successes.sum()) == (0, 20)


def test_a_setting_that_would_be_ignored_is_refused():
    with pytest.raises(ValidationError, match="only one of gold and pattern"):
        Outcome(gold="7", pattern="7")
    for outcome in (Outcome().but(gold="7"), Outcome(kind="pattern", pattern="a", gold="7"), Outcome(classes="a, b")):
        with pytest.raises(FrugalError, match="would ignore its"):
            trace("Q?", text=TEXT, outcome=outcome)


def test_equal_formulas_are_equal_however_long_the_machine_keeps_the_comparison_waiting():
    # Polynomials would be settled without the worker.
    assert compare(r"\ln 4", r"2\ln 2")
    worker = symbolic._WORKER._process.pid
    threading.Timer(0.01, os.kill, (worker, signal.SIGSTOP)).start()
    threading.Timer(symbolic.CPU_SECONDS + 0.5, os.kill, (worker, signal.SIGCONT)).start()
    assert all(compare(rf"\ln {n**3}", rf"3\ln {n}") for n in range(2, 12))


@pytest.mark.slow
def test_a_comparison_that_runs_out_of_time_is_no_verdict():
    huge = "The answer is \\boxed{9^{9^{9^9}}}."
    assert grade(huge, "7")[1:] == (False, UNDECIDED)
    result = live(Scripted(lambda *_: huge), "paper", cap=1)
    assert {problem for chunk in result.trace.chunks for problem in chunk.problems} == {UNDECIDED}
    assert not any(open_store().verdicts.of(result.experiment.verdicts_key(s)) for s in result.experiment.series)
