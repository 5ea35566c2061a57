"""`--engine vllm` with the real vLLM."""

import signal
import subprocess
import sys

import psutil
import pytest

from frugal_core.common.paths import APP
from tests.support.models import SMOL
from tests.support.processes import is_running
from tests.support.servers import until
from tests.support.vllm import vllm_program

pytestmark = pytest.mark.slow

# It works with the engine, abandons a reply, says how many it takes, and asks for more than it will get.
PROGRAM = f"""
import re
import urllib.request

from frugal_core import Method, Model, Sampling, solve, trace
from tests.support.servers import until

model = Model(model="{SMOL}", engine="vllm", extra_body={{"ignore_eos": True}})
short, engine = Sampling(max_tokens=8), model.open()
solution = solve("Name a bird.", model, method=Method(mode="static", max_branches=4), sampling=short)
assert len({{branch.text for branch in solution.branches}}) > 1
text = "I add the two numbers. The answer is 5."
assert trace("What is 2 + 3?", model, text=text, rollouts=2, strategy="paper", sampling=short).run.samples == 4


def metric(name):
    metrics = urllib.request.urlopen(engine.endpoint.url.removesuffix("v1") + "metrics").read().decode()
    return float(re.search(f"vllm:{{name}}.*}} (.+)", metrics)[1])


reply = engine.submit(Sampling(max_tokens=8000).request("Once", 0))
until(lambda: metric("generation_tokens_total{{") > 200)
reply.cancel()
until(lambda: metric("num_requests_running{{") == 0)
assert metric("generation_tokens_total{{") < 2000
print(engine.slots, flush=True)
solve("Tell a long story.", model, method=Method(mode="static", max_branches=64))
"""


def test_it_samples_and_leaves_no_process_behind_when_frugal_is_killed(monkeypatch, tmp_path):
    monkeypatch.setenv("FRUGAL_VLLM", vllm_program())
    monkeypatch.setenv("VLLM_CPU_KVCACHE_SPACE", "1")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, text=True, cwd=APP) as frugal:
        slots = frugal.stdout.readline()
        started = {
            child.pid: " ".join(child.cmdline()) for child in psutil.Process(frugal.pid).children(recursive=True)
        }
        frugal.send_signal(signal.SIGKILL)
    until(lambda: not any(map(is_running, started)))
    assert int(slots) == 2**30 // (30 * 2 * 3 * 64 * 2 * 128) * 128 // 256  # Blocks of the cache, by the model's shape.
    assert any("EngineCore" in command for command in started.values())
