"""A program that works on `engine="vllm"`, prints its number of slots, and goes on until it is ended."""

import re
import urllib.request

from frugal_core import Method, Model, Sampling, solve, trace
from tests.support.models import SMOL
from tests.support.servers import until


def metric(engine, name):
    with urllib.request.urlopen(engine.endpoint.url.removesuffix("v1") + "metrics") as reply:
        return float(re.search(rf"^vllm:{name}{{.*}} (\S+)$", reply.read().decode(), re.M)[1])


if __name__ == "__main__":
    model = Model(model=SMOL, engine="vllm", extra_body={"ignore_eos": True})
    short, engine = Sampling(max_tokens=8), model.open()
    solution = solve("Name a bird.", model, method=Method(mode="static", max_branches=4), sampling=short)
    assert len({branch.text for branch in solution.branches}) > 1
    text = "I add the two numbers. The answer is 5."
    assert trace("What is 2 + 3?", model, text=text, rollouts=2, strategy="paper", sampling=short).run.samples == 4

    before = metric(engine, "generation_tokens_total")
    reply = engine.submit(Sampling(max_tokens=8000).request("Once", 0))
    until(lambda: metric(engine, "generation_tokens_total") > before + 10)
    reply.cancel()
    until(lambda: metric(engine, "num_requests_running") == 0)
    assert metric(engine, "generation_tokens_total") < before + 2000

    print(engine.slots, flush=True)
    solve("Tell a long story.", model, method=Method(mode="static", max_branches=64))
