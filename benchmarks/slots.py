"""How busy a batch of traces and an evaluation keep a simulated server of 128 slots, and the client's CPU.

The baseline is the latest release, run straight after.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import RELEASE, empty_home, release
from benchmarks.scripted_server import ScriptedServer, scripted_server
from frugal_core.anchors.evaluation.simulation import simulate_trace
from frugal_core.catalogue.entries import saved_traces
from frugal_core.common.paths import APP
from frugal_core.rollouts.store import open_store

SLOTS, TRACES, QUESTIONS = 128, 60, 1500


def measured(server: ScriptedServer, command: Sequence[object], source: Path) -> tuple[float, float]:
    """The share of the slots in use, and the client's milliseconds of CPU a request, without its start-up."""
    with empty_home():
        start_up = server.run("solve", "One question?", source=source).cpu_seconds
        result = server.run(*command, "--price", 1, source=source)
        each = 1000 * (result.cpu_seconds - start_up) / result.requests
        print(
            f"  {result.requests:,} requests in {result.seconds:.0f} s: {result.in_use:.1%}, {each:.2f} ms", flush=True
        )
        if source == APP and command[0] == "trace":
            show_listing()
    return result.in_use, each


def show_listing() -> None:
    start = time.perf_counter()
    entries = saved_traces(open_store()).entries
    listed = time.perf_counter()
    rollouts = sum(len(chunk.outcomes) for entry in entries for chunk in entry.trace.chunks)
    read = time.perf_counter()
    print(f"  listed in {listed - start:.2f} s; reading their {rollouts:,} rollouts takes {read - listed:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=TRACES)
    traces = parser.parse_args().traces
    simulated = (simulate_trace(number, 10 + 30 * number // traces) for number in range(traces))
    rates = [[chunk.true_rate or 0 for chunk in trace.chunks] for trace in simulated]
    with scripted_server(SLOTS, rates) as server, release() as earlier:
        rows = (json.dumps({"question": f"What is number {n}?", "answer": "7"}) for n in range(QUESTIONS))
        (questions := server.folder / "questions.jsonl").write_text("\n".join(rows))
        for command in (("eval", questions), ("trace", "--file", server.traces(dict(enumerate(rates))))):
            now, before = (measured(server, command, source) for source in (APP, earlier))
            slots, cpu = (new / old for new, old in zip(now, before, strict=True))
            print(f"{command[0]}: {slots:.2f} of {RELEASE}'s slots in use, and {cpu:.2f} of its CPU a request")


if __name__ == "__main__":
    main()
