"""Choosing, starting and stopping vLLM. A small program stands in for it; test_real_vllm_engine.py has the real one."""

import json
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import ValidationError

from frugal_core import Method, Model, Prices, Sampling, solve
from frugal_core.backends import opening
from frugal_core.backends.templates import Template
from frugal_core.backends.vllm.arguments import options_of_content
from frugal_core.backends.vllm.engine import VllmEngine
from frugal_core.branching.solver import Solver
from frugal_core.common.errors import FrugalError, Stopped
from frugal_core.common.paths import SHIPPED
from frugal_core.rollouts.engines import with_engine
from frugal_core.rollouts.gateway import Account, Gateway
from frugal_core.rollouts.monitor import Monitor
from frugal_core.rollouts.store import open_store
from frugal_core.scoring.judge import JudgeChoice
from frugal_core.studies.saved import find_study
from tests.support import fake_vllm
from tests.support.models import SMOL, Scripted, connect
from tests.support.processes import is_running
from tests.support.servers import CompletionServer, until

FOUR = Method(mode="static", max_branches=4)
VLLM = Model(model="m", engine="vllm", retries=0)
SMALL_TRACE = ["--strategy", "paper", "--rollouts", "2"]


class Program:
    def __init__(self, record):
        self._record = record

    def _lines(self, field):
        return [line for line in map(json.loads, self._record.read_text().splitlines()) if field in line]

    @property
    def starts(self):
        return self._lines("pids")

    def asked(self, words):
        return len([line for line in self._lines("prompt") if words in line["prompt"]])

    def wait_until_gone(self):
        until(lambda: not any(is_running(pid) for start in self.starts for pid in start["pids"]), seconds=20)


def unload():
    for engine in opening._LOADED.values():
        if isinstance(engine, VllmEngine):
            engine.endpoint.process.stop()
    opening._LOADED.clear()


@pytest.fixture
def program(tmp_path, monkeypatch):
    script, record = tmp_path / "vllm", tmp_path / "record.jsonl"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", fake_vllm.__file__])} "$@"\n')
    script.chmod(0o755)
    record.touch()
    monkeypatch.setenv("FRUGAL_VLLM", str(script))
    monkeypatch.setenv("FAKE_VLLM_RECORD", str(record))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(opening, "_LOADED", {})
    monkeypatch.setattr("frugal_core.backends.server.completions.template_of", lambda name: Template())
    monkeypatch.setattr("frugal_core.backends.vllm.engine._SECONDS_TO_END", 1)
    monkeypatch.setattr(Model, "download_bytes", lambda model: 0)
    yield (program := Program(record))
    unload()
    program.wait_until_gone()


@pytest.fixture
def gpus(monkeypatch):
    """Two of them, and an embedded engine that runs without."""
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)

    def load(name, *choice):
        engine = Scripted(lambda prompt, rng: " I add them up. The answer is 7.")
        engine.name, engine.identity = name, f"local/{name}//bfloat16/none"
        return engine

    monkeypatch.setattr("frugal_core.backends.local.loading.load", load)


def engine_for(model, told=None):
    return with_engine(model, open_store(), ([] if told is None else told).append).engine


def test_it_is_started_once_on_loopback_with_the_users_arguments(program, frugal):
    flags = ["--model", "m", "--engine", "vllm", "--vllm-args", "--tensor-parallel-size 2 --max-model-len 4096"]
    first, second = frugal("solve", "Q?", *flags, "--json"), frugal("trace", "R?", *flags, *SMALL_TRACE, "--json")
    assert first.json()["model"] == "m" and second.code == 0 and second.json()
    assert "Starting vLLM for m" in first.err and "takes 40 replies at once" in first.err
    [start] = program.starts
    arguments = " ".join(start["arguments"])
    assert arguments.startswith("serve m --max-model-len -1")
    assert "--tensor-parallel-size 2 --max-model-len 4096 --host 127.0.0.1" in arguments
    assert start["environment"][0] == "1"


def test_rollouts_go_by_neither_the_port_nor_the_speed_but_by_what_changes_the_model(program):
    asked = []
    for arguments in ("", "-tp 2 --gpu_memory_utilization=0.5 --enforce-eager", "--quantization fp8"):
        solve("Q?", VLLM.but(vllm_args=arguments), method=FOUR)
        asked.append(program.asked("Q?"))
    assert len(program.starts) == 3
    assert asked == [4, 4, 8]


def test_opening_another_model_ends_the_first(program):
    solve("Q?", VLLM, method=FOUR)
    solve("Q?", VLLM.but(model="n"), method=FOUR)
    until(lambda: not any(map(is_running, program.starts[0]["pids"])), seconds=20)
    assert all(map(is_running, program.starts[1]["pids"]))


@pytest.mark.parametrize(("changes", "slots"), [({"vllm_args": "--max-num-seqs 8"}, 8), ({"concurrency": 99}, 99)])
def test_the_user_can_say_how_many_it_takes_at_once(program, changes, slots):
    assert VLLM.but(**changes).open().slots == slots


def test_a_gpu_is_counted_among_the_visible_ones(program, gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    VLLM.but(device="cuda:1").open()
    VLLM.but(device="spread").open()
    one, spread = program.starts
    assert (one["environment"][1], spread["environment"][1]) == ("6", "4,6")
    assert "--pipeline-parallel-size 2" in " ".join(spread["arguments"])


def test_it_costs_no_money(program, frugal):
    prices = ["--price", "1000000", "--prompt-price", "1000000", "--max-cost", "1"]
    result = frugal("trace", "Q?", "--model", "m", "--engine", "vllm", *SMALL_TRACE, *prices, "--json")
    assert (result.code, result.json()["spent"]) == (0, 0)
    assert program.asked("Q?") > 2


@pytest.mark.parametrize(("question", "arguments"), [("Q?", "--too-large"), ("Die?", "")])
def test_its_death_is_told_with_the_cause_and_the_end_of_its_log(program, question, arguments):
    with pytest.raises(FrugalError) as raised:
        solve(question, VLLM.but(vllm_args=arguments), method=FOUR)
    words = str(raised.value)
    assert "status 3" in words and "\n  torch.OutOfMemoryError: CUDA out of memory." in words
    assert "See root cause above." in words and "File 5\n" not in words
    assert "Loading weights" in Path(words.partition("The whole log is ")[2].partition(". --")[0]).read_text()
    program.wait_until_gone()
    assert solve("Q?", VLLM, method=FOUR).finished == 4


def test_its_loading_is_shown_and_stop_ends_it(program, monkeypatch):
    monkeypatch.setattr("frugal_core.backends.vllm.starting._SECONDS_BETWEEN_LINES", 0)
    monitor = Monitor(tell=(told := []).append)
    with ThreadPoolExecutor() as pool:
        connecting = pool.submit(connect, VLLM.but(vllm_args="--slow"), monitor=monitor)
        until(lambda: "vLLM: Loading weights" in told)
        monitor.stop.set()
        with pytest.raises(Stopped):
            connecting.result()
    program.wait_until_gone()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(program, ending):
    model = ["--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "--engine", "vllm"]
    with subprocess.Popen(
        [sys.executable, "-m", "frugal_core", "solve", "Hang?" if ending else "Q?", *model]
    ) as command:
        if ending:
            until(lambda: program.asked("Hang?"), seconds=240)
            command.send_signal(ending)
    assert bool(command.returncode) == bool(ending) and len(program.starts) == 1
    program.wait_until_gone()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"quantize": "4bit"}, "--quantization in --vllm-args"),
        ({"endpoint": "http://127.0.0.1:9"}, "on this machine"),
        ({"engine": "transformers", "vllm_args": "-tp 2"}, "Give --engine vllm"),
    ],
)
def test_settings_that_contradict_the_engine_are_refused(program, changes, cause):
    with pytest.raises(FrugalError, match=cause):
        solve("Q?", VLLM.but(**changes))
    assert not program.starts


@pytest.mark.parametrize("arguments", ["--host 0.0.0.0", "--api_key=secret", "--hf-token secret", "2", "--x 'open"])
def test_arguments_that_would_expose_it_or_be_stored_as_secrets_are_refused(arguments):
    with pytest.raises(ValidationError) as raised:
        Model(vllm_args=arguments)
    assert "secret" not in str(raised.value)


def test_a_missing_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("FRUGAL_VLLM", str(tmp_path / "nothing"))
    with pytest.raises(FrugalError, match="FRUGAL_VLLM is"):
        VLLM.open()


def test_auto_takes_it_on_cuda_unless_the_work_needs_the_embedded_engine(program, gpus):
    model = Model(model="m")
    assert engine_for(model) == "vllm"
    assert {engine_for(model.but(**changes)) for changes in ({"device": "cpu"}, {"quantize": "8bit"})} == {
        "transformers"
    }
    assert (
        Solver(Method(probe="abc"), Sampling()).connect(model, Gateway(Prices(), Account("test"))).model.engine
        == "transformers"
    )
    assert engine_for(model) == "vllm"  # Opening it stored nothing.


def test_auto_stays_embedded_where_those_rollouts_are_stored(program, gpus):
    solve("Q?", Model(model="m", engine="transformers"), method=FOUR)
    assert engine_for(Model(model="m"), told := []) == "transformers" and "starts afresh" in told[0]
    assert engine_for(Model(model="m2")) == "vllm"


def test_without_the_program_its_gain_is_told_once_and_only_on_cuda(gpus, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *arguments, **options: None)
    assert engine_for(Model(model="m", device="cpu"), told := []) == "transformers" and not told
    assert [engine_for(Model(model="m"), told) for _ in range(2)] == ["transformers"] * 2
    assert len(told) == 1 and "vLLM" in told[0]


def test_a_study_keeps_the_engine_that_auto_chose(program, gpus, frugal, tmp_path):
    (file := tmp_path / "questions.csv").write_text("question\nQ?\n")
    assert frugal("trace", "--file", file, "--study", "s", "--model", "m", *SMALL_TRACE).code == 0
    assert [row.spec.model.engine for row in find_study("s").rows] == ["vllm"]


def test_an_export_has_the_arguments_without_their_folders(program, frugal, tmp_path):
    (file := tmp_path / "questions.csv").write_text("question\nQ?\n")
    flags = [
        "--model",
        "m",
        "--vllm-args",
        "--quantization fp8 --download-dir /srv/private",
        "--export",
        tmp_path / "out",
    ]
    assert frugal("trace", "--file", file, *flags, *SMALL_TRACE).code == 0
    exported = (tmp_path / "out" / "frugal-study.json").read_text()
    assert "--quantization fp8 --download-dir withheld-" in exported and "private" not in exported


def test_two_local_models_share_the_gpu_on_the_embedded_engine(program, gpus, frugal):
    frugal("trace", "Q?", "--model", "m", "--judge", "n", "--rubric", "Is it kind?", "--max-tokens", 4)
    assert not program.starts and len(opening._LOADED) == 1


@pytest.mark.parametrize("engine", ["transformers", "vllm"])
@pytest.mark.parametrize("command", [("trace", "Q?"), ("eval", SHIPPED / "questions.jsonl")])
def test_a_dry_run_loads_no_model(program, frugal, engine, command):
    printed = frugal(*command, "--model", SMOL, "--engine", engine, "--dry-run")
    assert (printed.code, program.starts, opening._LOADED) == (0, [], {})


def test_every_value_of_a_repeated_argument_is_in_the_key():
    first, second = (options_of_content(f"--hf-overrides {value} --hf-overrides last") for value in "ab")
    assert first != second


def test_a_judge_on_a_server_is_not_given_the_engine():
    with CompletionServer() as server:
        judge = JudgeChoice(judge="m", judge_endpoint=server.url).beside(VLLM.but(vllm_args="-tp 2"))
        assert judge.open().name == "m"
