"""The local engine against transformers' own continuous batching, on voting and on resampling.

    python -m benchmarks.continuous_batching [--model MODEL] [--tokens 128] [--scale 1] [--cpu-time]

Both run the same packed weights with the same sampling and as many rows at once, and both give log-probabilities.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial

from transformers import ContinuousBatchingConfig, GenerationConfig

from benchmarks.common import written
from benchmarks.loads import resampling, voting
from frugal_core import Model
from frugal_core.backends.local.engine import LocalEngine
from frugal_core.backends.protocol import Request

_CACHE_TOKENS = 2**17  # Room for every row at once, so that none is evicted.


def by_transformers(engine: LocalEngine, page: int, step_tokens: int, requests: Sequence[Request]) -> int:
    """The tokens that `generate_batch` writes. It shares the whole pages that prompts begin with."""
    sampling = requests[0].sampling
    generation = GenerationConfig(
        do_sample=True,
        max_new_tokens=sampling.max_tokens,
        eos_token_id=engine.model.generation_config.eos_token_id,
        **sampling.model_dump(include={"temperature", "top_p", "top_k"}),
    )
    batching = ContinuousBatchingConfig(
        page_size=page,
        num_blocks=_CACHE_TOKENS // page,
        max_batch_tokens=step_tokens,
        max_requests_per_batch=engine.slots,
        allow_block_sharing=True,
        return_logprobs=True,
    )
    prompts = [engine.template.encode(request.prompt)[0] for request in requests]
    replies = engine.model.generate_batch(prompts, generation, batching).values()
    assert sum(not reply.error for reply in replies) == len(requests), "generate_batch lost replies"
    return sum(len(reply.generated_tokens) for reply in replies)


def rate(work: Callable[[], int], clock: Callable[[], float]) -> float:
    start = clock()
    return work() / (clock() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=128, help="The longest reply.")
    parser.add_argument("--scale", type=float, default=1, help="The share of each load to run.")
    parser.add_argument("--page", type=int, default=16, help="Tokens in a page of transformers' cache.")
    parser.add_argument("--step-tokens", type=int, default=256, help="The most that it reads in one step.")
    parser.add_argument("--cpu-time", action="store_true", help="Go by this process's CPU time, on a busy machine.")
    options = parser.parse_args()
    engine = Model(model=options.model, endpoint="local").open()
    assert isinstance(engine, LocalEngine)
    clock = time.process_time if options.cpu_time else time.perf_counter
    engines = [partial(written, engine), partial(by_transformers, engine, options.page, options.step_tokens)]
    for write in engines:
        write(voting(engine.template, 2, scale=0))
    print(f"{engine.name}, {engine.model.dtype}, {engine.model.device}")
    for load in (voting, resampling):
        engine.batch.prefills.clear()
        requests = load(engine.template, options.tokens, scale=options.scale)
        ours, theirs = (rate(partial(write, requests), clock) for write in engines)
        print(f"{load.__name__}: Frugal {ours:.0f} tokens/s, transformers {theirs:.0f}, {theirs / ours:.2f} of that")


if __name__ == "__main__":
    main()
