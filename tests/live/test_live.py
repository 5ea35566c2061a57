import threading
from dataclasses import replace

import numpy as np
import pytest

from frugal_core import Bayes, Budget, FrugalError, Outcome, grade, load_traces, replay
from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.strategies import STRATEGIES
from frugal_core.anchors.target import SHIFT
from frugal_core.backends.protocol import Completion
from frugal_core.catalogue.entries import saved_traces
from frugal_core.catalogue.export import export_runs
from frugal_core.common.errors import Stopped
from frugal_core.common.paths import SHIPPED
from frugal_core.rollouts.monitor import Monitor
from frugal_core.rollouts.store import open_store
from frugal_core.scoring import scorer
from tests.support.live import anchored, live, unreliable
from tests.support.models import Scripted

JUDGED = Outcome(kind="judge", rubric="Seven?")


def seven(prompt, rng):
    return "Yes." if "is 7.\n</reply>" in prompt else "No."


@pytest.mark.parametrize("budget", [Budget(), Budget(rollouts=70), Budget(tokens=900)], ids=repr)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_live_run_and_its_replay_make_the_same_decisions(strategy, budget):
    model = Scripted(unreliable)
    result = live(model, strategy, budget, cap=20)
    again = replay(result.trace, strategy, target=SHIFT, budget=budget)
    assert again.decisions == result.run.decisions
    assert chunk_table(result.trace, again).equals(chunk_table(result.trace, result.run))
    assert len(model.requests) == result.run.samples <= (budget.rollouts or np.inf)
    assert result.run.tokens <= (budget.tokens or np.inf)


def test_it_finds_the_anchor_and_counts_what_it_could_not_score():
    result = live(Scripted(unreliable), cap=100)
    assert result.run.estimate.shift[5]
    assert result.run.samples < 700
    problems = [problem for chunk in result.trace.chunks for problem in chunk.problems if problem]
    assert {*problems} == {"failed", "cut off", "no answer"}
    assert result.trace.left_out == result.run.unusable.sum() == len(problems)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_chunks_at_which_nothing_can_be_scored(strategy):
    result = live(Scripted(lambda *_: " I give up."), strategy, cap=5)
    assert result.run.scored.sum() == 0 < result.run.unusable.sum()


def test_other_strategies_outcomes_and_larger_budgets_reuse_rollouts():
    model = Scripted(anchored)
    first = live(model, budget=Budget(rollouts=50))
    assert (first.run.ending, first.trace.complete) == ("budget spent", False)
    assert live(model).generated < live(model).run.samples
    assert live(model, "paper").trace.complete
    assert live(model, "sparse", outcome=Outcome(kind="gold", gold="5")).generated == 0
    assert len(model.requests) == 400


def test_after_a_stop_what_arrived_is_kept_and_rollouts_beyond_a_gap_wait_their_turn():
    monitor, written, has_stopped = Monitor(), [], threading.Event()

    def script(prompt, rng):
        written.append(prompt)
        if len(written) == 46:
            monitor.stop.set()
            assert has_stopped.wait(60)  # A reply that arrived while the stop took effect would be kept too.
        return anchored(prompt, rng)

    with pytest.raises(Stopped):
        live(model := Scripted(script), "paper", monitor=monitor)
    has_stopped.set()
    [entry] = saved_traces(open_store()).entries
    stored = [open_store().rollouts.of(series.key) for series in entry.experiment.series]
    assert sum(map(len, stored)) == 45
    first_missing = [min({*range(41)} - rollouts.keys()) for rollouts in stored]
    assert [len(chunk.outcomes) for chunk in entry.trace.chunks] == first_missing
    assert live(model, "paper").generated == 355


def test_failed_rollouts_are_tried_again_and_then_cost_no_budget():
    def flaky(prompt, rng):
        return Completion("HTTP 500", 0, "error") if rng.random() < 0.2 else " The answer is 7."

    first = live(Scripted(flaky), "paper", Budget(rollouts=100))
    failed = first.run.unusable.sum()
    assert failed > 10
    second = live(Scripted(lambda *_: " The answer is 7."), "paper", Budget(rollouts=100))
    assert (second.generated, second.run.scored.sum(), second.trace.left_out) == (failed, 100, 0)


def test_a_run_that_gets_nothing_but_failures_is_an_error():
    with pytest.raises(FrugalError, match=r"keeps failing\. HTTP 500"):
        live(Scripted(lambda *_: Completion("HTTP 500", 0, "error")), budget=Budget(rollouts=3))


@pytest.mark.parametrize("failure", [Completion("HTTP 500", 0, "error"), "Perhaps."])
def test_failed_rulings_are_tried_again_without_buying_their_rollouts(failure):
    def distinct(prompt, rng):
        return f" Note {rng.random()}. The answer is 7."

    judge = Scripted(lambda prompt, rng: failure if "Note 0.1" in prompt else "Yes.")
    failed = live(Scripted(distinct), "paper", outcome=JUDGED, judge=judge).run.unusable.sum()
    second = live(Scripted(None), "paper", outcome=JUDGED, judge=(judge := Scripted(seven)))
    assert (len(judge.requests), second.generated, second.run.unusable.sum()) == (failed, 0, 0)
    assert failed > 20


def test_rulings_are_asked_for_while_rollouts_are_still_being_written():
    ruled, written = threading.Event(), []

    def script(prompt, rng):
        written.append(prompt)
        assert len(written) < 5 or ruled.wait(30)
        return anchored(prompt, rng)

    def judge(prompt, rng):
        if written:
            ruled.set()
        return seven(prompt, rng)

    assert live(Scripted(script), "paper", outcome=JUDGED, cap=5, judge=Scripted(judge)).run.samples == 50


def test_a_new_grader_scores_stored_rollouts_again_and_keeps_rulings(monkeypatch):
    live(Scripted(anchored), "paper")
    judged = live(Scripted(anchored), "paper", outcome=JUDGED, judge=Scripted(seven))
    monkeypatch.setattr(scorer, "GRADER_VERSION", scorer.GRADER_VERSION + 1)
    monkeypatch.setattr(scorer, "is_right", lambda *_: True)
    assert {outcome for chunk in saved_traces(open_store()).entries[1].trace.chunks for outcome in chunk.outcomes} == {
        -1,
        1,
    }
    again = live(idle := Scripted(None), "paper")
    assert (again.run.successes == again.run.scored).all()
    assert live(idle, "paper", outcome=JUDGED, judge=idle).trace == judged.trace
    assert idle.requests == []


def test_wide_rounds_are_fewer_and_find_the_same_anchor():
    usual, wide = (live(Scripted(anchored), Bayes(width=width), cap=100).run for width in (0, 128))
    assert len(wide.rounds) < len(usual.rounds)
    assert wide.estimate.shift[5]


@pytest.mark.parametrize(
    ("outcome", "base", "late_rate"),
    [
        (Outcome(kind="gold", gold="5"), 0, 0),
        (Outcome(kind="pattern", pattern=r"answer is [67]"), 1, 0.95),
        (Outcome(kind="judge", rubric="Seven?"), 1, 0.95),
    ],
)
def test_outcomes(outcome, base, late_rate):
    judge = Scripted(seven)
    result = live(Scripted(anchored), "paper", outcome=outcome, judge=judge)
    assert result.trace.base == base
    assert result.run.estimate.rate[6:].mean() == pytest.approx(late_rate, abs=0.08)


def test_a_judge_without_a_verdict_is_no_failure():
    with pytest.raises(FrugalError, match="no verdict"):
        live(Scripted(anchored), outcome=Outcome(kind="judge", rubric="Seven?"))


def test_forced_answers_come_out_of_the_budget():
    model = Scripted(
        lambda prompt, rng: (
            f" {7 if 'five' in prompt else 1}." if prompt.endswith("answer is") else anchored(prompt, rng)
        )
    )
    result = live(model, budget=Budget(rollouts=130), forced=True)
    assert [chunk.measures.get("forced") for chunk in result.trace.chunks] == [0] * 5 + [1] + [0] * 3 + [None]
    assert len(model.requests) == 130


@pytest.mark.parametrize("outcome", [Outcome(), Outcome(kind="pattern", pattern="7")])
@pytest.mark.parametrize(("strategy", "budget"), [("paper", None), ("bayes", Budget(rollouts=130))])
def test_an_export_reads_back_the_same(tmp_path, strategy, budget, outcome):
    result = live(Scripted(unreliable), strategy, budget, outcome, forced=outcome.kind == "own")
    for _ in range(2):
        export_runs([(result.experiment, result.trace)], tmp_path / "out")
    [read] = load_traces(tmp_path / "out")
    assert replace(read, id=result.trace.id) == result.trace


def test_every_shipped_trace_has_its_gold_answer_and_verdicts_that_follow_from_it():
    traces = [trace for folder in ("traces", "study", "thinking") for trace in load_traces(SHIPPED / folder)]
    assert all(trace.gold for trace in traces)
    verdicts = {
        (answer, trace.gold, outcome)
        for trace in traces
        for chunk in trace.all_chunks
        for answer, outcome in zip(chunk.answers, chunk.outcomes, strict=True)
        if outcome >= 0
    }
    assert [each for each in verdicts if grade(f"The answer is {each[0]}", each[1]).correct != each[2]] == []


def test_the_shipped_traces_are_brute_force_runs_with_shifts():
    traces = load_traces(SHIPPED / "traces")
    assert len(traces) >= 6
    for trace in traces:
        assert trace.complete
        assert trace.caps.min() >= 50
        assert replay(trace, "paper").estimate.shift.any()
