"""Models for tests: tiny random ones, the smallest real one, and a scripted stand-in."""

import random
import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from frugal_core import Model, Prices
from frugal_core.backends.protocol import Completion
from frugal_core.backends.templates import Template
from frugal_core.common.stop import fail, fulfil, ready
from frugal_core.rollouts.gateway import Account, Gateway
from frugal_core.rollouts.monitor import Monitor
from frugal_core.rollouts.store import open_store

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMOL)


def tiny_engine(architecture="llama", window=256, **options):
    """It is on the GPU, where there is one."""
    import torch
    import transformers

    from frugal_core.backends.local.engine import LocalEngine
    from frugal_core.backends.local.loading import pick_device

    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": window}
    if architecture != "gpt2":
        shape |= {"intermediate_size": 64, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer()), eos_token_id=2, initializer_range=0.3, **shape
    )
    model = transformers.AutoModelForCausalLM.from_config(config).to(pick_device("auto"))
    return LocalEngine(model, tokenizer(), "tiny", "tiny", **options)


def results(engine, requests):
    return [future.result() for future in [engine.submit(request) for request in requests]]


def plain_logits(engine, ids):
    """By one forward pass, with no cache."""
    import torch

    with torch.inference_mode():
        return engine.model(torch.tensor([ids], device=engine.model.device)).logits[0]


def within(text, limit):
    """A word is a token."""
    words = re.findall(r"\s*\S+", text)
    if 0 < limit < len(words):
        return Completion("".join(words[:limit]), limit, "length")
    return Completion(text, len(words), "end")


class Scripted:
    """A `Backend` whose reply is `script(prompt, rng)`. As with real models, replies don't arrive in order."""

    name = identity = "scripted"
    template, doubts = Template(), ()

    def __init__(self, script, slots=16):
        self.script, self.slots, self.requests = script, slots, []
        self._open, self._pool = [], ThreadPoolExecutor(1)

    def root(self):
        return ready("")

    def unused(self, sampling):
        return ()

    def submit(self, request):
        self.requests.append(request)
        self._open.append((request, future := Future()))
        self._pool.submit(self._answer_latest)
        return future

    def _answer_latest(self):
        request, future = self._open.pop()
        try:
            if not future.cancelled():
                reply = self.script(request.prompt, random.Random(request.seed))
                fulfil(future, within(reply, request.sampling.max_tokens) if isinstance(reply, str) else reply)
        except Exception as error:
            fail(future, error)

    def read(self, prompt, start, end, billing=None):
        return ready(None)


def connect(model, prices=None, check=True, store=None, monitor=None):
    gateway = Gateway(prices or Prices(), Account("test"), monitor or Monitor(), check, store=store or open_store())
    return gateway.connect(model)


def client_of(backend, store=None, **monitor):
    with serving_as(m=backend):
        return connect(
            Model(model="m", endpoint="local", engine="transformers"), store=store, monitor=Monitor(**monitor)
        )


@contextmanager
def serving_as(**backends):
    """Within the block, `Model(model=NAME)` opens the backend given by that name."""
    with patch.object(Model, "open", lambda model: backends[model.model]):
        yield
