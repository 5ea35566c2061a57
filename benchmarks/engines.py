"""Tokens a second of both local engines, as a ratio to those of vLLM when it is driven directly.

    python -m benchmarks.engines [MODEL] [--tokens 64] [--scale 1] [--repeats 3]

Directly means all requests at once, unseeded and unstreamed, with `n` for the replies to one prompt. Frugal's engines
go through its scheduler and its store. Every timing starts with no prefix cached, and includes the prefill.
"""

import argparse
import asyncio
import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from statistics import median

import aiohttp

from benchmarks import loads
from benchmarks.common import empty_home
from frugal_core import Model, Prices
from frugal_core.backends.local.engine import LocalEngine
from frugal_core.backends.protocol import Request
from frugal_core.backends.vllm.engine import VllmEngine
from frugal_core.rollouts.gateway import Account, Gateway
from frugal_core.rollouts.series import Sample, Series

DIRECT = "vLLM directly"


def counted(requests: Sequence[Request]) -> Counter[Request]:
    """How many replies each prompt gets."""
    return Counter(Request(each.prompt, each.sampling, 0, context=each.context) for each in requests)


async def post_all(model: Model, path: str, bodies: Sequence[object]) -> list[bytes]:
    engine = model.open()
    assert isinstance(engine, VllmEngine)
    url, headers = engine.endpoint.url.removesuffix("/v1") + path, {"Authorization": f"Bearer {engine.endpoint.key}"}
    options = {"connector": aiohttp.TCPConnector(limit=0), "timeout": aiohttp.ClientTimeout(), "raise_for_status": True}
    async with aiohttp.ClientSession(headers=headers, **options) as session:  # type: ignore[arg-type]
        replies = await asyncio.gather(*(session.post(url, json=body) for body in bodies))
        return [await reply.read() for reply in replies]


def directly(model: Model, requests: Sequence[Request]) -> int:
    bodies = [
        {"prompt": each.prompt, "n": n, **each.sampling.model_dump(include={"temperature", "top_p", "max_tokens"})}
        for each, n in counted(requests).items()
    ]
    replies = asyncio.run(post_all(model, "/v1/completions", bodies))
    return sum(json.loads(reply)["usage"]["completion_tokens"] for reply in replies)


def through_frugal(model: Model, requests: Sequence[Request]) -> int:
    with empty_home():
        client = Gateway(Prices(), Account("benchmark")).connect(model)
        samples = (
            Sample(
                Series("rollout", client.identity, each.prompt, each.sampling, context=each.context), number, None, True
            )
            for each, n in counted(requests).items()
            for number in range(n)
        )
        return sum(reply.tokens for _, reply in client.draw(samples))


def forget_prefixes(model: Model) -> None:
    if isinstance(engine := model.open(), LocalEngine):
        engine.batch.prefills.clear()
    else:
        asyncio.run(post_all(model, "/reset_prefix_cache", [None]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    for name, default in {"tokens": 64, "scale": 1.0, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    os.environ["VLLM_SERVER_DEV_MODE"] = "1"  # Which lets the prefix cache be emptied.
    model = Model(model=options.model, engine="vllm")
    template, rates = model.template(), defaultdict[tuple[str, str], list[float]](list)
    work = {
        load.__name__: load(template, options.tokens, scale=options.scale) for load in (loads.voting, loads.resampling)
    }

    def measure(model: Model, ways: dict[str, Callable[[Model, Sequence[Request]], int]]) -> None:
        through_frugal(model, loads.voting(template, 4, scale=0))
        for _, (load, requests), (name, way) in product(range(options.repeats), work.items(), ways.items()):
            forget_prefixes(model)
            start = time.perf_counter()
            rates[load, name].append(way(model, requests) / (time.perf_counter() - start))
            print(f"  {load}, {name}: {rates[load, name][-1]:.1f} tokens/s", flush=True)

    measure(model, {DIRECT: directly, "--engine vllm": through_frugal})
    measure(model.embedded(), {"--engine transformers": through_frugal})
    for (load, name), each in sorted(rates.items()):
        print(f"{load}, {name}: {median(each):.1f} tokens/s, {median(each) / median(rates[load, DIRECT]):.2f}")


if __name__ == "__main__":
    main()
