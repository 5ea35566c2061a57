"""Models for tests: tiny random ones, the smallest real one, and a scripted stand-in."""

import random
from functools import cache

from frugal_core.backends.protocol import Completion, Listener
from frugal_core.backends.templates import Template

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMOL)


def tiny_engine(architecture="llama", window=256, **options):
    import torch
    import transformers

    from frugal_core.backends.local.engine import LocalEngine

    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": window}
    if architecture != "gpt2":
        shape |= {"intermediate_size": 64, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer()), eos_token_id=2, initializer_range=0.3, **shape
    )
    return LocalEngine(transformers.AutoModelForCausalLM.from_config(config), tokenizer(), "tiny", "tiny", **options)


class Scripted:
    """A `Generator` whose reply is `script(prompt, rng)`. It remembers the size of each call."""

    name = identity = "scripted"
    template, notices = Template(), ()

    def __init__(self, script):
        self.script, self.calls = script, []

    def generate(self, requests, sampling, listener=None, context=""):
        listener, results = listener or Listener(), [None] * len(requests)
        self.calls.append(len(requests))
        for number in reversed(range(len(requests))):  # As with real models, replies don't arrive in order.
            if not listener.stop.is_set():
                reply = self.script(requests[number].prompt, random.Random(requests[number].seed))
                results[number] = Completion(reply, len(reply.split()), "end") if isinstance(reply, str) else reply
                listener.on_done(number, results[number])
        return results

    def read(self, prompt, start, end):
        return None
