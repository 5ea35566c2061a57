"""How busy a batch of traces and an evaluation keep a simulated server of 128 slots, and the client's CPU."""

import json
import time

from benchmarks.common import empty_home
from benchmarks.scripted_server import Measured, scripted_server
from frugal_core.anchors.evaluation.simulation import simulate_trace
from frugal_core.datasets.entries import saved_traces
from frugal_core.rollouts.store import open_store

SLOTS, TRACES, QUESTIONS = 128, 60, 1500


def show(name: str, measured: Measured, start_up: float) -> None:
    each, in_all = (1000 * cpu / measured.requests for cpu in (measured.cpu_seconds - start_up, measured.cpu_seconds))
    print(
        f"{name}: {measured.requests:,} requests in {measured.seconds:.0f} s, {measured.in_use:.1%} of the slots in "
        f"use, {each:.2f} ms of client CPU each, or {in_all:.2f} with the start-up",
        flush=True,
    )


def show_listing() -> None:
    start = time.perf_counter()
    entries = saved_traces(open_store()).entries
    listed = time.perf_counter()
    rollouts = sum(len(chunk.outcomes) for entry in entries for chunk in entry.trace.chunks)
    read = time.perf_counter()
    print(f"  listed in {listed - start:.2f} s; reading their {rollouts:,} rollouts takes {read - listed:.2f} s")


def main() -> None:
    simulated = (simulate_trace(number, 10 + number // 2) for number in range(TRACES))
    rates = [[chunk.true_rate or 0 for chunk in trace.chunks] for trace in simulated]
    with scripted_server(SLOTS, rates) as server, empty_home() as home:
        rows = (json.dumps({"question": f"What is number {n}?", "answer": "7"}) for n in range(QUESTIONS))
        (questions := home / "questions.jsonl").write_text("\n".join(rows))
        start_up = server.run("solve", "One question?").cpu_seconds
        print(f"Starting, answering one question and exiting take {start_up:.1f} s of CPU.")
        show(f"eval, {QUESTIONS:,} questions", server.run("eval", questions), start_up)
        show(f"trace, {TRACES} traces", server.run("trace", "--file", server.traces(dict(enumerate(rates)))), start_up)
        show_listing()


if __name__ == "__main__":
    main()
