"""Resampling a 600-token trace, against one `generate(num_return_sequences=n)` call a chunk.

    python -m benchmarks.resampling [MODEL [DEVICE [DTYPE]]]

With FRUGAL_LLAMA_SERVER and FRUGAL_GGUF set, llama-server does the same work. The GGUF must be the same model.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from benchmarks.common import written
from benchmarks.decoding import baseline, open_engine
from frugal_core import Model, Sampling
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.common.paths import SHIPPED
from frugal_core.traces import prompts
from frugal_core.traces.splitting import split
from tests.support.servers import llama_server

CHUNKS, ROLLOUTS = 8, 8  # One round of a frugal strategy.
SAMPLING = Sampling(max_tokens=32)


def main() -> None:
    engine, solution = open_engine(), EVALUATION.read(SHIPPED / "evaluation.json.gz").solutions[38]
    tokenizer = engine.template.tokenizer
    text = tokenizer.decode(
        tokenizer.encode("\n\nLet me try again. ".join(branch.text for branch in solution.branches))[:600]
    )
    prefixes = list(accumulate(split(text)[:-1], initial=prompts.build(engine.template, solution.question).text))
    chosen = [prefixes[round(i * (len(prefixes) - 1) / (CHUNKS - 1))] for i in range(CHUNKS)]
    requests = [
        replace(SAMPLING.request(prefix, number), context=prefixes[-1])
        for prefix in chosen
        for number in range(ROLLOUTS)
    ]

    def timed(name: str, work: Callable[[], int], reference: float | None = None) -> float:
        start = time.perf_counter()
        tokens = work()
        took = time.perf_counter() - start
        ratio = tokens / took / reference if reference else 1
        print(f"{name}: {tokens:,} tokens in {took:.1f} s, {ratio:.2f} times the rate")
        return tokens / took

    rate = timed("generate", lambda: sum(baseline(engine, prefix, ROLLOUTS, SAMPLING) for prefix in chosen))
    timed("Frugal", lambda: written(engine, requests), rate)
    if (program := os.environ.get("FRUGAL_LLAMA_SERVER")) and (gguf := os.environ.get("FRUGAL_GGUF")):
        with llama_server(program, gguf, slots=8, context=8192) as url:
            served = Model(endpoint=url, tokenizer=engine.name, concurrency=8).open()
            timed("llama-server", lambda: written(served, requests), rate)


if __name__ == "__main__":
    main()
