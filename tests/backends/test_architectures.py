"""Tiny random models of many kinds, each saved to a folder and loaded as a user's would be."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from benchmarks.suppression import plain
from frugal_core import FrugalError, Sampling
from frugal_core.backends.local.loading import load
from frugal_core.backends.local.packing import pack
from frugal_core.backends.local.paged import PagedDecoder, supports
from frugal_core.backends.local.suppression import Suppression
from frugal_core.followups.links import by_suppression
from tests.support.models import results

WORDS = 96
SHAPE = {
    "vocab_size": WORDS,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
    "tie_word_embeddings": False,  # With them tied, a random model repeats its last token whatever came before.
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
WINDOW = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
GEMMA4 = WINDOW | {"global_head_dim": 16, "vocab_size_per_layer_input": WORDS, "hidden_size_per_layer_input": 8}
LINEAR = {f"linear_{name}": 4 for name in ("key_head_dim", "value_head_dim", "num_key_heads", "num_value_heads")}
MAMBA = {"mamba_num_heads": 4, "mamba_head_dim": 8, "n_groups": 2, "ssm_state_size": 8, "chunk_size": 16}
EYES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}


def seeing(**text):
    return {"text_config": SHAPE | text, "vision_config": EYES, "tie_word_embeddings": False}


PAGED = {
    "smollm3": SHAPE | {"no_rope_layers": [1, 0]},
    "qwen3_moe": SHAPE | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "mistral3": seeing(model_type="mistral", sliding_window=None),
}
WINDOWED = {
    "gemma3_text": SHAPE | WINDOW,
    "gemma3": seeing(**WINDOW),
    "gemma4_text": SHAPE | GEMMA4,
    # Its last two layers read the cache of the first two.
    "gemma4": seeing(
        **GEMMA4 | {"layer_types": WINDOW["layer_types"] * 2}, num_hidden_layers=4, num_kv_shared_layers=2
    ),
    "gpt_oss": SHAPE | WINDOW | {"num_local_experts": 4, "num_experts_per_tok": 2},
}
HYBRID = {
    "qwen3_5_text": SHAPE | LINEAR | {"layer_types": ["linear_attention", "full_attention"]},
    "lfm2": SHAPE | {"layer_types": ["conv", "full_attention"]},
    # transformers 5.17 applies the least time step to a whole text, but not to a token that follows a cache.
    "nemotron_h": SHAPE | MAMBA | {"hybrid_override_pattern": "M*-", "num_hidden_layers": 3, "time_step_min": 1e-9},
}
SETTINGS = PAGED | WINDOWED | HYBRID
QUICK = ("smollm3", "mistral3", "gemma3_text", "gpt_oss", "lfm2")
SENTENCES = [" ".join(str(3 + (7 * n + 11 * word) % 80) for word in range(6)) + " " for n in range(5)]


def each_of(kinds):
    marked = [pytest.param(kind, marks=[] if kind in QUICK else pytest.mark.slow) for kind in kinds]
    return pytest.mark.parametrize("kind", marked)


def random_model(kind, **settings):
    torch.manual_seed(0)
    auto = transformers.AutoModelForImageTextToText if "text_config" in settings else transformers.AutoModelForCausalLM
    return auto.from_config(transformers.AutoConfig.for_model(kind, **settings)).eval()


@pytest.fixture
def opened(kind, tmp_path):
    """The engine, and the model as it was before it was saved."""
    words = Tokenizer(models.WordLevel({str(number): number for number in range(WORDS)}, "0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template="Hello").save_pretrained(tmp_path)
    (model := random_model(kind, **SETTINGS[kind])).save_pretrained(tmp_path)
    return load(str(tmp_path), "auto", "float32", "none", 8), model


@torch.inference_mode()
def greedy(model, ids, tokens):
    """By a whole forward pass for each token. Returns the reply and its mean log-probability."""
    reply, logprobs = [], []
    while len(reply) < tokens and 2 not in reply:
        logprob, token = model(torch.tensor([ids + reply]), use_cache=False).logits[0, -1].log_softmax(0).max(0)
        reply.append(int(token))
        logprobs.append(float(logprob))
    return [token for token in reply if token != 2], pytest.approx(np.mean(logprobs), abs=1e-4)


@each_of(SETTINGS)
def test_greedy_rollouts_are_those_of_plain_forward_passes(kind, opened):
    """The prompts outgrow any window, and the rows of one prompt end at different steps."""
    engine, model = opened
    asked = [("".join(SENTENCES[:cut]), tokens) for cut, tokens in [(2, 3), (2, 10), (4, 6)]]
    requests = [Sampling(temperature=0, max_tokens=tokens).request(prompt, 0) for prompt, tokens in asked]
    replies = results(engine, [replace(request, context="".join(SENTENCES)) for request in requests])
    for (prompt, tokens), reply in zip(asked, replies, strict=True):
        expected = greedy(model, engine.template.encode(prompt)[0], tokens)
        assert ([int(word) for word in reply.text.split()], reply.logprob) == expected
    assert isinstance(engine.batch.decoder, PagedDecoder) == (kind in PAGED)


@each_of(PAGED | WINDOWED)
def test_suppression_equals_a_plain_masked_pass(opened):
    engine, _ = opened
    found = by_suppression("5 6 ", dict(enumerate(SENTENCES)), engine)
    laid_out = engine.call(lambda: Suppression(engine, "5 6 ", SENTENCES)).result()
    expected = plain(engine, laid_out.ids, laid_out.starts)
    assert {(link.source, link.target): link.score for link in found.links} == pytest.approx(expected, abs=0.01)


@each_of(HYBRID)
def test_suppression_is_refused_where_a_sentence_would_get_past_the_mask(opened):
    with pytest.raises(FrugalError, match="no mask reaches"):
        by_suppression("5 6 ", dict(enumerate(SENTENCES)), opened[0])


FULL = {"layer_types": ["full_attention"] * 2}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gpt_oss", FULL | {"num_local_experts": 4}),
        ("gemma2", FULL),
        ("gemma3_text", FULL | {"use_bidirectional_attention": True}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}),
        ("llama4_text", FULL | {"num_local_experts": 2, "intermediate_size_mlp": 16, "no_rope_layers": [0, 0]}),
    ],
    ids=["sinks", "capped scores", "not causal", "rope by length", "positions from the cache"],
)
def test_attention_that_is_not_plain_is_not_paged_even_without_a_window(kind, settings):
    assert not supports(random_model(kind, **SHAPE | settings))


def test_packing_keeps_one_copy_of_the_weights_and_can_give_them_back():
    model, inputs = torch.nn.Sequential(layer := torch.nn.Linear(24, 40)), torch.randn(3, 24)
    pack(model)
    if model[0] is layer:
        pytest.skip("this processor has no kernels for packed weights")
    assert [name for name, _ in model.named_parameters()] == ["0.bias"]
    torch.testing.assert_close(model(inputs), layer(inputs))
    assert torch.equal(model[0].weight, layer.weight)
