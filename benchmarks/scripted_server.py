"""A simulated model behind a completions endpoint with a fixed number of slots, in a process of its own.

Rollouts for the question `Trace N?` succeed at the N-th of the given curves of rates. Any other gets a vote,
mostly unanimous. A reply takes about a second on average, and varies. Like a real one, a rollout is as long as the
rest of its trace.
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp import web

from frugal_core.common.paths import APP
from tests.support.servers import closed_port, serving

_SENTENCE = " In step {} we work out the next part of it."
_SPREAD = 0.3  # Of the logarithm of a reply's length.
_VOTE_TOKENS = 300


class Script:
    def __init__(self, slots: int, rates: list[list[float]]) -> None:
        self._slots, self._rates = asyncio.Semaphore(slots), rates
        self._spans: list[tuple[float, float]] = []

    async def complete(self, request: web.Request) -> web.Response:
        body = await request.json()
        text, seconds = self._reply(body["prompt"], random.Random(body.get("seed")))
        if body["max_tokens"] == 1:
            text, seconds = " In", 0.01
        async with self._slots:
            start = time.monotonic()
            await asyncio.sleep(seconds)
            self._spans.append((start, time.monotonic()))
        choice = {"text": text, "finish_reason": "stop"}
        return web.json_response({"choices": [choice], "usage": {"completion_tokens": len(text) // 4}})

    def _reply(self, prompt: str, rng: random.Random) -> tuple[str, float]:
        variation = rng.lognormvariate(-(_SPREAD**2) / 2, _SPREAD)
        if not (asked := re.match(r"Q: Trace (\d+)", prompt)):
            right = rng.random() < random.Random(prompt).choice([1, 1, 1, 0.9, 0.6])
            return _text(_VOTE_TOKENS * variation / 11, 7 if right else rng.randrange(3)), variation
        rates, kept = self._rates[int(asked[1])], prompt.count(" In step ")
        rest = (len(rates) - kept) * variation
        return _text(rest, 7 if rng.random() < rates[kept] else 5), 2 * rest / len(rates)

    async def report(self, request: web.Request) -> web.Response:
        """Of the requests since the last report."""
        spans, self._spans = self._spans, []
        return web.json_response(spans)


def _text(sentences: float, answer: int) -> str:
    return "".join(_SENTENCE.format(number) for number in range(round(sentences))) + f" The answer is {answer}."


@dataclass(frozen=True)
class Measured:
    printed: Any
    requests: int
    seconds: float  # From the first request to the last reply.
    in_use: float  # The mean share of the slots.
    cpu_seconds: float  # The client's, from its start to its exit.


@dataclass(frozen=True)
class ScriptedServer:
    url: str
    slots: int
    folder: Path

    def traces(self, rates: dict[int, Sequence[float]]) -> Path:
        """A batch file of some of the server's traces, by number, each ending on the right answer."""
        rows = ({"question": f"Trace {n}?", "answer": "7", "trace": _text(len(r) - 1, 7)} for n, r in rates.items())
        (file := self.folder / "traces.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return file

    def run(self, *arguments: object, source: Path = APP) -> Measured:
        """A `frugal` command against this server, with the code in the folder `source`."""
        model = ("--endpoint", self.url, "--model", "simulated", "--tokenizer", "none", "--concurrency", self.slots)
        flags = (
            "--max-tokens=8192",
            "--json",
            *(["--no-check"] if source == APP else []),
        )  # The release had no checks.
        command = [sys.executable, "-m", "frugal_core", *map(str, (*arguments, *model, *flags))]
        before = _children_cpu()
        printed = json.loads(subprocess.run(command, capture_output=True, check=True, cwd=source).stdout)
        with urllib.request.urlopen(f"{self.url}/report") as reply:
            spans = json.load(reply)
        seconds = max((end for _, end in spans), default=1) - min((start for start, _ in spans), default=0)
        in_use = sum(end - start for start, end in spans) / seconds / self.slots
        return Measured(printed, len(spans), seconds, in_use, cpu_seconds=_children_cpu() - before)


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


@contextmanager
def scripted_server(slots: int, rates: Sequence[Sequence[float]]) -> Iterator[ScriptedServer]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "rates.json")).write_text(json.dumps(rates))
        url = f"http://127.0.0.1:{(port := closed_port())}"
        with serving([sys.executable, "-m", __name__, port, slots, file], f"{url}/report"):
            yield ScriptedServer(url, slots, Path(folder))


def main(port: str, slots: str, rates: str) -> None:
    script, app = Script(int(slots), json.loads(Path(rates).read_text())), web.Application()
    app.add_routes([web.post("/completions", script.complete), web.get("/report", script.report)])
    web.run_app(app, host="127.0.0.1", port=int(port), backlog=1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
