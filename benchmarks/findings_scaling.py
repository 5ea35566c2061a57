"""Findings over 20 and 200 **simulated** traces of 50 to 300 sentences. The baseline is the 20."""

import tracemalloc
from dataclasses import replace
from functools import partial

from benchmarks.common import empty_home, seconds
from frugal_core import Trace, simulate
from frugal_core.analysis.evidence import Evidence
from frugal_core.analysis.groups import find
from frugal_core.analysis.sentences import Sentences


def opened(traces: list[Trace]) -> Sentences:
    find(sentences := Sentences.of(traces, Evidence()))
    return sentences


def measured(traces: list[Trace]) -> dict[str, float]:
    with empty_home():
        figures = {
            "first time, s": seconds(partial(opened, traces), 1),
            "cached, s": seconds(partial(opened, traces), 1),
        }
        tracemalloc.start()
        sentences = opened(traces)
        figures["peak memory, MB"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return figures | {"regrouped, s": seconds(partial(find, sentences, "arm"), 1)}


def main() -> None:
    traces = [replace(trace, conditions={"arm": str(number % 4)}) for number, trace in enumerate(simulate(200))]
    few, many = measured(traces[:20]), measured(traces)
    for name in few:
        print(f"{name}: {few[name]:.2f} and {many[name]:.2f}, {many[name] / few[name]:.1f} times")


if __name__ == "__main__":
    main()
