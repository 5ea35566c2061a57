"""The local engine on a GPU, with random weights in the configuration of DeepSeek-R1-Distill-Qwen-1.5B.

    python -m benchmarks.cuda [--device cuda] [--layers 28] [--tokens 1024] [--batch 64]

It needs no download. It first checks that greedy decoding in float32 equals `generate`, and that bfloat16 stays close
to a plain forward pass. Then it times three loads in bfloat16, with peak memory, beside `generate` on padded batches.
"""

import argparse
import gc
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen2Config

from benchmarks.common import written
from frugal_core import Sampling
from frugal_core.backends.local.engine import LocalEngine
from frugal_core.backends.local.paged import PagedDecoder
from frugal_core.backends.protocol import Request

VOCABULARY = 151_936
# Random weights give an almost flat distribution, whose nucleus, unlike a real model's, is most of the vocabulary.
SAMPLING = Sampling(top_k=50)


def random_engine(device: str, dtype: torch.dtype, layers: int, batch: int) -> LocalEngine:
    """Its tokens are the numbers, and none ends a reply."""
    words = Tokenizer(models.WordLevel({str(number): number for number in range(VOCABULARY)}, "0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    config = Qwen2Config(
        vocab_size=VOCABULARY,
        hidden_size=1536,
        intermediate_size=8960,
        num_hidden_layers=layers,
        num_attention_heads=12,
        num_key_value_heads=2,
        max_position_embeddings=131_072,
    )
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, chat_template="{{ messages[0].content }}")
    return LocalEngine(model, tokenizer, "random", "random", batch)


def text(rng: random.Random, tokens: int) -> str:
    return " ".join(str(rng.randrange(1, VOCABULARY)) for _ in range(tokens))


def loads(batch: int, tokens: int) -> dict[str, list[Request]]:
    """Twice a batch of replies each, of a tenth of `tokens` to all of them."""
    rng = random.Random(0)

    def request(prompt: str, context: str = "") -> Request:
        sampling = SAMPLING.but(max_tokens=rng.randint(max(1, tokens // 10), tokens))
        return replace(sampling.request(prompt, rng.randrange(10**6)), context=context)

    def rollouts(traces: list[list[str]]) -> list[Request]:
        repeated = (trace for trace in traces for _ in range(max(1, 2 * batch // len(traces))))
        return [request(" ".join(trace[: rng.randint(2, len(trace))]), " ".join(trace)) for trace in repeated]

    questions = [text(rng, rng.randint(40, 120)) for _ in range(batch // 2)]
    branches = [request(question) for question in questions for _ in range(4)]
    traces = [text(rng, 2 * tokens).split() for _ in range(16)]
    return {
        "branches of many questions": branches,
        "rollouts of one trace": rollouts(traces[:1]),
        "rollouts of 16 traces": rollouts(traces),
    }


def generate(engine: LocalEngine, requests: Sequence[Request], **settings: Any) -> list[list[int]]:
    """One padded batch, which runs until its longest reply has ended."""
    prompts = [engine.template.encode(request.prompt)[0] for request in requests]
    width, limits = max(map(len, prompts)), [request.sampling.max_tokens for request in requests]
    ids = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in prompts], device=engine.model.device)
    replies = engine.model.generate(ids, attention_mask=ids > 0, max_new_tokens=max(limits), pad_token_id=0, **settings)
    return [reply[width : width + limit] for reply, limit in zip(replies.tolist(), limits, strict=True)]


def padded_batches(engine: LocalEngine, requests: Sequence[Request]) -> int:
    settings = SAMPLING.model_dump(include={"temperature", "top_p", "top_k"})
    batches = (requests[start : start + engine.slots] for start in range(0, len(requests), engine.slots))
    return sum(len(reply) for batch in batches for reply in generate(engine, batch, do_sample=True, **settings))


@torch.inference_mode()
def check(engine: LocalEngine) -> None:
    assert isinstance(engine.batch.decoder, PagedDecoder), "the trial step failed, so this would time the plain path"
    greedy = Sampling(temperature=0, max_tokens=12)
    requests = [replace(request, sampling=greedy) for load in loads(2, 100).values() for request in load[:4:2]]
    replies = [future.result() for future in [engine.submit(request) for request in requests]]
    errors = []
    for request, reply in zip(requests, replies, strict=True):
        prompt, tokens = engine.template.encode(request.prompt)[0], [int(word) for word in reply.text.split()]
        if engine.model.dtype == torch.float32:
            assert [tokens] == generate(engine, [request], do_sample=False), "greedy decoding differs from generate"
        logits = engine.model(torch.tensor([prompt + tokens[:-1]], device=engine.model.device)).logits[
            0, -len(tokens) :
        ]
        errors.append(
            abs(float(logits.float().log_softmax(1)[range(len(tokens)), tokens].mean()) - (reply.logprob or 0))
        )
    assert max(errors) < 0.05, "log-probabilities differ from those of a plain forward pass"
    print(f"{engine.model.dtype}: mean log-probabilities are within {max(errors):.1e} of a plain forward pass")


def measure(name: str, work: Callable[[], int], on_gpu: bool) -> float:
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    rate = work() / (time.perf_counter() - start)
    memory = f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB at the peak" if on_gpu else "no GPU memory to measure"
    print(f"  {name}: {rate:,.0f} tokens/s, {memory}", flush=True)
    return rate


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    for name, default in {"layers": 28, "tokens": 1024, "batch": 64}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args(arguments)
    on_gpu = options.device.startswith("cuda")
    if on_gpu and not torch.cuda.is_available():
        raise SystemExit(
            "torch sees no GPU. `--device cpu --layers 2 --tokens 16 --batch 4` only shows that this runs."
        )
    check(random_engine(options.device, torch.float32, options.layers, options.batch))
    gc.collect()
    engine = random_engine(options.device, torch.bfloat16, options.layers, options.batch)
    check(engine)
    for name, requests in loads(options.batch, options.tokens).items():
        print(name)
        ours = measure("Frugal", partial(written, engine, requests), on_gpu)
        engine.batch.prefills.clear()
        print(f"  {ours / measure('generate', partial(padded_batches, engine, requests), on_gpu):.2f} times the rate")


if __name__ == "__main__":
    main()
