"""Scores a candidate that runs in a process of its own. The rollouts, the books and the verdicts stay in this one."""

import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.evaluation.agreement import Score
from frugal_core.anchors.evaluation.comparison import Bench
from frugal_core.anchors.probe import Probe
from frugal_core.anchors.replay_sampler import Order
from frugal_core.anchors.strategies import Strategy
from frugal_core.anchors.target import Target
from frugal_core.common.errors import FrugalError
from frugal_core.evolution.screening import screen
from frugal_core.traces.trace import Trace

_PASSED_ON = ("PATH", "PYTHONPATH", "PYTHONUSERBASE", "HOME", "SYSTEMROOT")  # No key reaches a candidate.
_LONGEST_LINE = 1_000_000


@dataclass(frozen=True)
class _Child:
    process: subprocess.Popen[bytes]

    def send(self, value: object) -> None:
        assert self.process.stdin
        pickle.dump(value, self.process.stdin)
        self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        message = dict(json.loads(self.process.stdout.readline(_LONGEST_LINE)))
        if "error" in message:
            raise FrugalError(str(message["error"]))
        return message


@contextmanager
def _running(candidate: Path, seconds: float) -> Iterator[_Child]:
    command = [sys.executable, "-B", "-m", "frugal_core.evolution.sealed", str(candidate)]
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process, late = subprocess.Popen(command, env=environment, cwd=candidate.parent, **pipes), threading.Event()

    def time_out() -> None:
        late.set()
        process.kill()

    (timer := threading.Timer(seconds, time_out)).start()
    try:
        yield _Child(process)
    except (OSError, ValueError, TypeError) as error:
        cause = f"It ran past the time limit of {seconds:g} s." if late.is_set() else "Its process broke off."
        raise FrugalError(cause) from error
    finally:
        timer.cancel()
        process.kill()
        with suppress(OSError):
            process.communicate()


def _relay(child: _Child, budget: Budget) -> Strategy:
    class Relay(Strategy):
        def sample(self, probe: Probe) -> None:
            child.send((probe.layout, probe.target, budget))
            while counts := child.receive().get("draw"):
                probe.draw(np.array(counts, np.int64))
                draws = probe.rounds[-1]
                child.send(replace(draws, answers=partial(dict, draws.answers())))  # Its own function holds them all.

    return Relay()


@dataclass(frozen=True)
class Scoring:
    """The traces and settings that candidates are scored on, and the seconds that each may take."""

    traces: tuple[Trace, ...]
    target: Target
    order: Order
    budget: Budget
    seconds: float

    def score(self, candidate: Path) -> Score:
        screen(candidate.read_text(encoding="utf-8"))
        bench = Bench(self.traces, self.target, self.order)
        with _running(candidate.resolve(), self.seconds) as child:
            child.receive()
            return bench.run(_relay(child, self.budget), self.budget).total
