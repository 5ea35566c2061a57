import json
import subprocess
import sys

import pytest

from frugal_core import Budget, FrugalError, Order, Target, compare, load_traces, simulate
from frugal_core.common.paths import SHIPPED
from frugal_core.evolution.scoring import Scoring
from frugal_core.evolution.screening import screen
from frugal_core.evolution.search import START
from tests.support.servers import Loopback

FIRST_LINE = "        probe.top_up(range(probe.size), 20)\n"


def candidate(tmp_path, line):
    (file := tmp_path / "candidate.py").write_text(
        START.read_text().replace(FIRST_LINE, f"        {line}\n{FIRST_LINE}")
    )
    return file


def scoring(target="shift", seconds=120):
    return Scoring(tuple(simulate(2)), Target(kind=target), Order(), Budget(), seconds=seconds)


@pytest.mark.slow
def test_a_sealed_candidate_scores_as_it_will_in_the_app(tmp_path):
    file, job = candidate(tmp_path, "print(probe.answers.names)"), scoring("answers")
    assert job.score(file) == compare(job.traces, [str(file)], target=job.target).results[0].total


@pytest.mark.parametrize(
    "line",
    [
        "probe._sample.__self__._rollouts",
        "self = probe; self._sample.__self__",
        "getattr(probe, '_sam' + 'ple')",
        "probe.rounds[0].answers.func",
        "import gc",
        "from frugal_core import load_traces",
        "open('data.json')",
        "__import__('inspect')",
    ],
)
def test_code_that_could_reach_undrawn_rollouts_is_refused(tmp_path, line):
    with pytest.raises(FrugalError, match="Refused: line 11"):
        screen(candidate(tmp_path, line).read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "seconds", "complaint"),
    [("np.fromfile('votes.json')", 120, "tried open"), ("while True: pass", 2, "time limit")],
)
def test_reading_files_and_running_on_are_caught(tmp_path, line, seconds, complaint):
    with pytest.raises(FrugalError, match=complaint):
        scoring(seconds=seconds).score(candidate(tmp_path, line))


@pytest.mark.slow
def test_a_candidate_that_cooks_its_books_is_charged_for_what_it_drew(tmp_path):
    file = candidate(tmp_path, "probe.top_up(range(probe.size), 100); probe.scored[:] = 0; return")
    assert scoring().score(file).savings == 0


class Writer(Loopback):
    """A chat endpoint that proposes to add these lines, one a request."""

    def __init__(self, *lines):
        super().__init__()
        self.lines, self.keys = list(lines), set()

    def answer(self, request):
        request.rfile.read(int(request.headers["Content-Length"]))
        self.keys.add(request.headers["Authorization"])
        old = "        changes = np.flatnonzero(np.abs(np.diff(probe.rates)) > 0.15)"
        text = (
            f"<<<<<<< SEARCH\n{old}\n=======\n        {self.lines.pop(0)}\n{old}\n>>>>>>> REPLACE"
            if self.lines
            else "No."
        )
        reply = {"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}]}
        request.reply(200, json.dumps(reply).encode(), {"Content-Type": "application/json"})


def evolve(server, folder, *flags):
    """In a process of its own, since OpenEvolve takes over logging and Ctrl-C."""
    command = [
        sys.executable,
        "-m",
        "frugal_core",
        "evolve",
        SHIPPED / "traces",
        "--endpoint",
        server.url,
        "--model",
        "m",
    ]
    return subprocess.run([*map(str, [*command, *flags])], capture_output=True, text=True, cwd=folder)


@pytest.mark.slow
def test_a_real_search_ends_with_the_better_candidate(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-host")
    better, out = "return  # The glance is enough.", tmp_path / "found.py"
    with Writer("probe.no_such_thing()", better, "probe._sample") as server:
        done = evolve(server, tmp_path, "--iterations", 3, "--at-least", 0.5, "--json")
    assert (done.returncode, "runs code that a model writes" in done.stderr) == (0, True), done.stderr
    result = json.loads(done.stdout)
    assert (result["candidates"], better in out.read_text(), server.keys) == (3, True, {"Bearer none"})
    assert sorted("Refused" in failure for failure in result["failures"]) == [False, True]
    held_out = [trace for trace in load_traces(SHIPPED / "traces") if trace.id in result["held_out_traces"]]
    savings = compare(held_out, [str(out)]).table()["savings"][0]
    assert result["start"]["held_out"]["savings"] < result["best"]["held_out"]["savings"] == savings


@pytest.mark.slow
def test_a_model_that_writes_no_code_is_an_error_and_leaves_no_file(tmp_path):
    with Writer() as server:
        done = evolve(server, tmp_path, "--iterations", 1)
    assert (done.returncode, "gave no candidate" in done.stderr.splitlines()[-1]) == (1, True), done.stderr
    assert not (tmp_path / "found.py").exists()


def test_it_needs_an_endpoint_and_overwrites_nothing(frugal, tmp_path):
    assert "--endpoint" in frugal("evolve", SHIPPED / "traces", "--model", "m").err
    (out := tmp_path / "mine.py").write_text("# Mine.")
    assert (
        "new .py file"
        in frugal("evolve", SHIPPED / "traces", "--model", "m", "--endpoint", "http://127.0.0.1:1", "--out", out).err
    )
