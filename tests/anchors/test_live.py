import json
import random
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from frugal_core import Budget, FrugalError, Outcome, Sampling, Target, load_traces, replay
from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.live import series
from frugal_core.anchors.live.experiment import TraceInput, prepare
from frugal_core.anchors.live.runs import SavedTrace, run_live, saved_traces
from frugal_core.anchors.strategies import STRATEGIES, resolve
from frugal_core.common.paths import SHIPPED
from frugal_core.datasets.export import export_folder
from frugal_core.rollouts.store import Store
from tests.support.live import TEXT, anchored, unreliable
from tests.support.models import SMOL, Scripted
from tests.support.servers import CompletionServer

SHIFT = Target(kind="shift")


def live(model, strategy="bayes", budget=None, outcome=None, text=TEXT, cap=40, **options):
    subject = prepare(
        model, TraceInput("Q?", text), outcome or Outcome(), Sampling(max_tokens=30), cap, Store(), options.get("judge")
    )
    return run_live(subject, model, Store(), resolve(strategy), SHIFT, budget or Budget(), **options)


@pytest.mark.parametrize("budget", [Budget(), Budget(rollouts=70), Budget(tokens=900)], ids=repr)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_live_run_and_its_replay_make_the_same_decisions(strategy, budget):
    model = Scripted(unreliable)
    result = live(model, strategy, budget, cap=20)
    again = replay(result.trace, strategy, target=SHIFT, budget=budget)
    assert again.decisions == result.run.decisions
    assert chunk_table(result.trace, again).equals(chunk_table(result.trace, result.run))
    assert sum(model.calls) == result.run.samples <= (budget.rollouts or np.inf)
    assert result.run.tokens <= (budget.tokens or np.inf)


def test_it_finds_the_anchor_and_counts_what_it_could_not_score():
    result = live(Scripted(unreliable), cap=100)
    assert result.run.estimate.shift[5]
    assert result.run.samples < 700
    scored = [s for source in series.sources(result.subject) for s in source.scored(Store())]
    assert {s.problem for s in scored if s.outcome < 0} == {"failed", "cut off", "no answer"}
    assert result.trace.left_out == result.run.unusable.sum() == sum(s.outcome < 0 for s in scored)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_chunks_at_which_nothing_can_be_scored(strategy):
    result = live(Scripted(lambda *_: " Pass."), strategy, cap=5)
    assert result.run.scored.sum() == 0 < result.run.unusable.sum()


def test_other_strategies_outcomes_and_larger_budgets_reuse_rollouts():
    model = Scripted(anchored)
    first = live(model, budget=Budget(rollouts=50))
    assert (first.run.ending, first.trace.complete) == ("budget spent", False)
    assert live(model).generated < live(model).run.samples
    assert live(model, "paper").trace.complete
    assert live(model, "sparse", outcome=Outcome(kind="gold", gold="5")).generated == 0
    assert sum(model.calls) == 400


def test_after_a_stop_rollouts_beyond_a_gap_wait_their_turn():
    stop, seen = threading.Event(), []

    def script(prompt, rng):
        seen.append(prompt)
        if len(seen) == 45:
            stop.set()
        return anchored(prompt, rng)

    stopped = live(model := Scripted(script), "paper", stop=stop)
    assert (stopped.run.ending, stopped.generated, stopped.run.samples) == ("stopped", 45, 40)
    assert live(model, "paper").generated == 355


@pytest.mark.parametrize(
    ("outcome", "base", "late_rate"),
    [
        (Outcome(kind="gold", gold="5"), 0, 0),
        (Outcome(kind="pattern", pattern=r"answer is [67]"), 1, 0.95),
        (Outcome(kind="judge", rubric="Seven?"), 1, 0.95),
    ],
)
def test_outcomes(outcome, base, late_rate):
    judge = Scripted(lambda prompt, rng: "Yes." if "is 7.\n</reply>" in prompt else "No.")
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
    assert sum(model.calls) == 130


@pytest.mark.parametrize("outcome", [Outcome(), Outcome(kind="pattern", pattern="7")])
@pytest.mark.parametrize(("strategy", "budget"), [("paper", None), ("bayes", Budget(rollouts=130))])
def test_an_export_reads_back_the_same(tmp_path, strategy, budget, outcome):
    result = live(Scripted(unreliable), strategy, budget, outcome, forced=outcome.kind == "own")
    assert export_folder(result.subject, Store(), tmp_path / "out") == export_folder(
        result.subject, Store(), tmp_path / "out"
    )
    [read] = load_traces(tmp_path / "out")
    assert replace(read, id=result.trace.id) == result.trace


def command(server, *more):
    options = [
        "--endpoint",
        server.url,
        "--model",
        "m",
        "--tokenizer",
        "none",
        "--concurrency",
        "4",
        "--rollouts",
        "20",
        "--json",
    ]
    return [sys.executable, "-m", "frugal_core", "trace", "Q?", "--strategy", "paper", *options, *more]


def writes_then_resamples(prompt, rng):
    return TEXT if prompt.endswith("A:") else anchored(prompt, rng)


def test_killed_mid_run_it_resumes_with_nothing_lost_or_counted_twice():
    with CompletionServer(writes_then_resamples, delay=0.02) as server:
        process = subprocess.Popen(command(server), stderr=subprocess.DEVNULL)
        while len(server.requests) < 80 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        sources = series.sources(SavedTrace.load(Store(), Store().runs("trace")[0].id).subject)
        kept = [source.completions(Store()) for source in sources]
        resumed = json.loads(subprocess.check_output(command(server)))
    assert 0 < resumed["generated"] == 200 - sum(map(len, kept)) < 200
    assert resumed["samples"] == 200
    assert all(
        before.items() <= source.completions(Store()).items() for before, source in zip(kept, sources, strict=True)
    )


def test_two_processes_share_the_store():
    with CompletionServer(lambda prompt, _: writes_then_resamples(prompt, random.Random()), delay=0.01) as server:
        processes = [subprocess.Popen(command(server), stdout=subprocess.PIPE) for _ in range(2)]
        first, second = (json.loads(process.communicate()[0]) for process in processes)
    assert first["chunks"] == second["chunks"]  # Although this server ignores seeds.
    assert [len(chunk.outcomes) for chunk in saved_traces(Store())[0].chunks] == [20] * 10


def test_a_batch_goes_on_past_a_bad_question_and_resumes(frugal, tmp_path):
    (file := tmp_path / "batch.csv").write_text(
        f"question,answer,trace\nA?,7,{TEXT}\nB?,,No idea at all.\nC?,,{TEXT}\n"
    )
    with CompletionServer(anchored) as server:
        arguments = ["trace", "--file", file, *command(server)[5:]]
        assert frugal(*arguments, "--dry-run").json()["traces"][0]["estimate"][0]["rollouts"] == 200
        assert server.requests == []
        first, second = frugal(*arguments), frugal(*arguments)
    assert (first.code, "Skipped B?" in first.err) == (1, True)
    assert [[t["generated"] for t in run.json()["traces"]] for run in (first, second)] == [[200, 200], [0, 0]]


@pytest.mark.slow
def test_the_local_engine_end_to_end(frugal, tmp_path):
    (file := tmp_path / "trace.txt").write_text("First we take 2. Then we add 3 to it. The answer is 5.")
    options = [
        "--model",
        SMOL,
        "--text",
        file,
        "--pattern",
        "5",
        "--rollouts",
        4,
        "--max-tokens",
        12,
        "--strategy",
        "paper",
    ]
    assert frugal("trace", "What is 2 + 3?", *options, "--json").json()["generated"] == 12


def test_the_shipped_traces_are_brute_force_runs_with_shifts():
    traces = load_traces(SHIPPED / "traces")
    assert len(traces) >= 6
    for trace in traces:
        assert trace.complete
        assert trace.caps.min() >= 50
        assert replay(trace, "paper").estimate.shift.any()
