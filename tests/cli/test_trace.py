import json
import random
import signal
import subprocess
import sys
import time

import pytest

from frugal_core.catalogue.entries import saved_traces
from frugal_core.rollouts.store import open_store
from tests.support.live import TEXT, anchored, writes_then_resamples
from tests.support.models import SMOL
from tests.support.servers import CompletionServer, closed_port, until


def flags(server, concurrency=4):
    model = ["--endpoint", server.url, "--model", "m", "--tokenizer", "none", "--concurrency", str(concurrency)]
    return [*model, "--rollouts", "20", "--json"]


def command(server, concurrency=4):
    return [sys.executable, "-m", "frugal_core", "trace", "Q?", "--strategy", "paper", *flags(server, concurrency)]


def batch(folder, *questions):
    (file := folder / "batch.csv").write_text("question\n" + "\n".join(questions))
    return file


@pytest.mark.slow
def test_killed_mid_run_it_resumes_with_nothing_lost_or_counted_twice():
    with CompletionServer(writes_then_resamples) as server:
        server.faults = [None] * 80 + ["hang"] * 200
        process = subprocess.Popen(command(server), stderr=subprocess.DEVNULL)
        until(lambda: len(server.requests) > 80)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        until(lambda: server.busy == 0)
        server.faults = []
        store = open_store()
        keys = [series.key for series in saved_traces(store).entries[0].experiment.series]
        kept = [store.rollouts.of(key) for key in keys]
        resumed = json.loads(subprocess.check_output(command(server)))
    assert 0 < resumed["generated"] == 200 - sum(map(len, kept)) < 200
    assert resumed["samples"] == 200
    assert all(before.items() <= store.rollouts.of(key).items() for before, key in zip(kept, keys, strict=True))


@pytest.mark.slow
def test_two_processes_share_the_store():
    with CompletionServer(lambda prompt, _: writes_then_resamples(prompt, random.Random()), delay=0.01) as server:
        processes = [subprocess.Popen(command(server), stdout=subprocess.PIPE) for _ in range(2)]
        first, second = (json.loads(process.communicate()[0]) for process in processes)
    assert first["chunks"] == second["chunks"]  # Although this server ignores seeds.
    assert [len(chunk.outcomes) for chunk in saved_traces(open_store()).entries[0].trace.chunks] == [20] * 10


def test_a_batch_goes_on_past_a_bad_question_and_resumes(frugal, tmp_path):
    (file := tmp_path / "batch.csv").write_text(
        f"question,answer,trace\nA?,7,{TEXT}\nB?,,No idea at all.\nC?,,{TEXT}\n"
    )
    with CompletionServer(anchored) as server:
        arguments = ["trace", "--file", file, "--strategy", "paper", *flags(server)]
        assert frugal(*arguments, "--dry-run").json()["traces"][0]["estimate"][0]["rollouts"] == 200
        assert server.requests == []
        first, second = frugal(*arguments), frugal(*arguments)
    assert (first.code, "Skipped B?" in first.err) == (1, True)
    assert [[t.get("generated") for t in run.json()["traces"]] for run in (first, second)] == [
        [200, None, 200],
        [0, None, 0],
    ]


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


@pytest.mark.slow
def test_one_ctrl_c_cancels_200_open_requests_and_keeps_what_arrived():
    with CompletionServer(writes_then_resamples) as server:
        server.faults = [None] * 51 + ["hang"] * 1000
        process = subprocess.Popen(
            [*command(server, 200), "--rollouts", "100"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background job ignores it.
        )
        until(lambda: len(server.requests) == 251 and server.busy == 200)
        process.send_signal(signal.SIGINT)
        assert "same command resumes" in process.communicate(timeout=30)[1]  # The requests would hang for 60 s.
        until(lambda: server.busy == 0, 10)
    assert (process.returncode, len(server.requests)) == (130, 251)
    store = open_store()
    assert sum(len(store.rollouts.of(series.key)) for series in saved_traces(store).entries[0].experiment.series) == 50


@pytest.mark.slow
def test_a_seed_gives_the_same_run_at_any_concurrency_alone_or_in_a_batch(frugal, tmp_path, monkeypatch):
    def uneven(prompt, rng):
        time.sleep(random.random() / 300)
        return (500,) if not prompt.endswith("A:") and rng.random() < 0.05 else writes_then_resamples(prompt, rng)

    runs = []
    with CompletionServer(uneven) as server:
        for concurrency, what in ((1, ["B?"]), (200, ["B?"]), (200, ["--file", batch(tmp_path, "A?", "B?", "C?")])):
            monkeypatch.setenv("FRUGAL_HOME", str(tmp_path / str(len(runs))))
            found = frugal("trace", *what, *flags(server, concurrency), "--retries", 0).json()
            run = found["traces"][1] if "traces" in found else found
            runs.append({name: run[name] for name in ("id", "rounds", "samples", "unusable", "chunks")})
    assert runs[0] == runs[1] == runs[2]
    assert runs[0]["unusable"] > 0


@pytest.mark.parametrize(
    ("fault", "cause"), [((400, b'{"error": {"message": "too long"}}'), "HTTP 400 too long"), ((500,), "keeps failing")]
)
def test_one_refused_trace_does_not_end_a_batch(frugal, tmp_path, fault, cause):
    def refusing(prompt, rng):
        return fault if "B?" in prompt and "step three" in prompt else writes_then_resamples(prompt, rng)

    with CompletionServer(refusing) as server:
        result = frugal("trace", "--file", batch(tmp_path, "A?", "B?", "C?"), *flags(server), "--retries", 0)
    a, b, c = result.json()["traces"]
    assert (result.code, a["ending"], c["ending"], b["question"]) == (1, "finished", "finished", "B?")
    assert cause in b["error"]


def test_an_outage_ends_a_long_batch_early_and_still_lists_every_row(frugal, tmp_path):
    with CompletionServer(lambda *_: (503,)) as server:
        file = batch(tmp_path, *(f"Question {number}?" for number in range(300)))
        result = frugal("trace", "--file", file, *flags(server), "--retries", 0)
    assert ["HTTP 503" in row["error"] for row in result.json()["traces"]] == [True] * 300
    assert len(server.requests) < 50


@pytest.mark.slow
def test_the_estimate_covers_the_batch_and_suggests_wide_rounds_only_where_slots_would_idle(frugal, tmp_path):
    def estimate(traces, concurrency, *more):
        text = " ".join(f"This is step {number}." for number in range(60)) + " The answer is 7."
        (file := tmp_path / "long.csv").write_text("question,trace\n" + f"Q?,{text}\n" * traces)
        model = ["--endpoint", f"http://127.0.0.1:{closed_port()}", "--model", "m", "--tokenizer", "none"]
        return frugal("trace", "--file", file, *model, "--concurrency", concurrency, "--dry-run", "--json", *more)

    alone, many = estimate(1, 256), estimate(40, 256).json()
    assert (alone.json()["suggested_width"], "--set width=256" in alone.err) == (256, True)
    assert many["suggested_width"] is estimate(1, 2).json()["suggested_width"] is None
    usual, wide = (found.json()["estimate"][0] for found in (alone, estimate(1, 256, "--set", "width=256")))
    assert (wide["rounds"] < usual["rounds"] / 2, wide["seconds"] < usual["seconds"] / 2) == (True, True)
    total, each = many["estimate"][0], [row["estimate"][0] for row in many["traces"]]
    assert total["rollouts"] == sum(cost["rollouts"] for cost in each)
    assert max(cost["seconds"] for cost in each) <= total["seconds"] < sum(cost["seconds"] for cost in each) / 4
    assert many["estimate"][1]["rollouts"] == 40 * 61 * 100


def test_runs_can_be_listed_renamed_and_deleted(frugal):
    with CompletionServer(writes_then_resamples) as server:
        id = frugal("trace", "Q?", *flags(server)).json()["id"]
        assert "Pilot study" in frugal("runs", "--rename", id, "Pilot study").out
        frugal("trace", "Q?", *flags(server))
        assert [(run["id"], run["title"]) for run in frugal("runs", "--json").json()["runs"]] == [(id, "Pilot study")]
        assert frugal("runs", "--delete", id, "--json").json() == {"runs": []}
        assert f"no saved run {id}" in frugal("runs", "--delete", id).err
        assert frugal("trace", "Q?", *flags(server)).json()["generated"] == 0


def test_own_chunks_are_a_run_of_their_own_that_shares_rollouts(frugal, tmp_path):
    (text := tmp_path / "trace.txt").write_text(TEXT)
    with CompletionServer(anchored) as server:
        arguments = ["trace", "Q?", "--strategy", "paper", *flags(server)]
        (file := tmp_path / "chunks.json").write_text(frugal(*arguments, "--text", text, "--dry-run").out)
        chunks, usual = json.loads(file.read_text())["chunks"], frugal(*arguments, "--text", text).json()
        assert frugal(*arguments, "--chunks", file).json()["id"] == usual["id"]
        file.write_text(json.dumps(["".join(chunks[:5]).strip(), "".join(chunks[5:]).strip()]))
        own = frugal(*arguments, "--chunks", file).json()
        assert (len(own["chunks"]), own["generated"]) == (2, 0) and own["id"] != usual["id"]
        assert own["chunks"][1]["rate"] == usual["chunks"][5]["rate"]
        assert frugal(*arguments, "--text", text).json()["chunks"] == usual["chunks"]
        text.write_text("Something else entirely.")
        assert "Chunk 0 differs" in frugal(*arguments, "--chunks", file, "--text", text).err
