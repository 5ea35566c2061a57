"""`--engine vllm` with the real vLLM."""

import signal
import subprocess
import sys

import psutil
import pytest

from frugal_core.common.paths import APP
from tests.support.processes import is_running
from tests.support.servers import until
from tests.support.vllm import vllm_program

pytestmark = pytest.mark.slow


def test_it_samples_and_leaves_no_process_behind_when_frugal_is_killed(monkeypatch):
    monkeypatch.setenv("FRUGAL_VLLM", vllm_program())
    monkeypatch.setenv("VLLM_CPU_KVCACHE_SPACE", "1")
    with subprocess.Popen(
        [sys.executable, "-m", "tests.support.vllm_user"], stdout=subprocess.PIPE, text=True, cwd=APP
    ) as frugal:
        slots = frugal.stdout.readline()
        started = {
            child.pid: " ".join(child.cmdline()) for child in psutil.Process(frugal.pid).children(recursive=True)
        }
        frugal.send_signal(signal.SIGKILL)
    until(lambda: not any(map(is_running, started)))
    assert int(slots) == 2**30 // (30 * 2 * 3 * 64 * 2 * 128) * 128 // 256  # Blocks of the cache, by the model's shape.
    assert any("EngineCore" in command for command in started.values())
