"""Useful tokens a second for eight branches, against `generate(num_return_sequences=8)`.

    python -m benchmarks.decoding [MODEL [DEVICE [DTYPE]]]

Useful tokens are those up to each reply's end, without padding.
"""

import sys
import time
from functools import cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from benchmarks.common import written
from frugal_core import Model, Sampling
from frugal_core.backends.local.engine import LocalEngine
from frugal_core.backends.model import CPU_MODEL
from frugal_core.branching.signals import reference_questions
from frugal_core.traces import prompts

BRANCHES = 8


def open_engine() -> LocalEngine:
    engine = Model(**{"model": CPU_MODEL} | dict(zip(("model", "device", "dtype"), sys.argv[1:], strict=False))).open()
    assert isinstance(engine, LocalEngine)
    warm_up = Sampling(max_tokens=4)
    written(engine, [warm_up.request("Hello", n) for n in range(2)])
    baseline(engine, "Hello", 2, warm_up)
    print(f"{engine.name}, {engine.model.dtype}, {engine.model.device}")
    return engine


@cache
def unpacked(engine: LocalEngine) -> Any:
    """The model as transformers loads it. The engine's own has faster linear layers on a CPU."""
    return AutoModelForCausalLM.from_pretrained(engine.name, dtype=engine.model.dtype, device_map=engine.model.device)


def baseline(engine: LocalEngine, prompt: str, count: int, sampling: Sampling) -> int:
    """The useful tokens of one call of `generate` with the same settings."""
    ids = torch.tensor([engine.template.encode(prompt)[0]], device=engine.model.device)
    settings = sampling.model_dump(include={"temperature", "top_p", "top_k"})
    replies = unpacked(engine).generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=True,
        num_return_sequences=count,
        max_new_tokens=sampling.max_tokens,
        **settings,
    )[:, ids.shape[1] :]
    ended = (replies == engine.template.tokenizer.eos_token_id).cumsum(1) > 0
    return int((~ended).sum() + ended[:, -1].sum())


def main() -> None:
    engine, sampling = open_engine(), Sampling(max_tokens=256)
    torch.manual_seed(0)
    tokens, seconds = [0, 0], [0.0, 0.0]
    for question in reference_questions()[5::15]:
        prompt = prompts.build(engine.template, question).text
        start = time.perf_counter()
        tokens[0] += baseline(engine, prompt, BRANCHES, sampling)
        middle = time.perf_counter()
        tokens[1] += written(engine, [sampling.request(prompt, n) for n in range(BRANCHES)])
        seconds = [seconds[0] + middle - start, seconds[1] + time.perf_counter() - middle]
    theirs, ours = (count / took for count, took in zip(tokens, seconds, strict=True))
    print(f"generate: {theirs:.0f} tokens/s. Frugal: {ours:.0f} tokens/s, {ours / theirs:.2f} times as many.")


if __name__ == "__main__":
    main()
