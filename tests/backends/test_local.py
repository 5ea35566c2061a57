import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from frugal_core import FrugalError, Model, Sampling
from frugal_core.backends.local import batching, shared
from frugal_core.backends.local.sampling import sample
from frugal_core.backends.protocol import Listener
from frugal_core.backends.templates import Template
from tests.support.models import SMOL, tiny_engine, tokenizer

TEXT = "The ferry leaves at noon. It carries fourteen cars.\n\nSo, in all, there are 70 cars. That is the answer."
SHORT = Sampling(max_tokens=6, temperature=1.0)
architectures = pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3", "gpt2"])


def several(engine, count=4, sampling=SHORT, listener=None, prompt=TEXT):
    return engine.generate([sampling.request(prompt, n) for n in range(count)], sampling, listener)


def assert_greedy_is_generate(engine, prompt):
    ids = torch.tensor([engine.template.encode(prompt)[0]])
    expected = engine.model.generate(ids, do_sample=False, max_new_tokens=24)[0, ids.shape[1] :]
    [mine] = several(engine, 1, Sampling(temperature=0, max_tokens=24), prompt=prompt)
    assert (mine.text, mine.tokens) == (tokenizer().decode(expected).removesuffix("<|im_end|>"), len(expected))


@architectures
def test_one_greedy_branch_is_generate(architecture):
    assert_greedy_is_generate(tiny_engine(architecture), TEXT)


@pytest.mark.slow
def test_one_greedy_branch_is_generate_on_a_real_model():
    engine = Model(model=SMOL).open()
    assert_greedy_is_generate(engine, engine.template.prompt("Why is the sky blue?"))


@architectures
def test_batched_decoding_gives_the_logits_of_plain_forward_passes(architecture, monkeypatch):
    """Prefixes of one text, one of them cut inside a word; rows that leave, join and outgrow their room."""
    engine, seen, run = tiny_engine(architecture, batch=3), [], batching.Loop.run
    monkeypatch.setattr(shared, "_FIRST_ROOM", 4)

    def spy(loop, decoder, rows, slots):
        step = decoder.step

        def watched(rows):
            logits = step(rows)
            seen.extend((row.ids[: row.fed + 1], mine) for row, mine in zip(rows, logits, strict=True))
            return logits

        decoder.step = watched
        for row in rows:
            row.limit = 2 + row.number * 5 % 9
        run(loop, decoder, rows, slots)

    monkeypatch.setattr(batching.Loop, "run", spy)
    prompts = [TEXT[:25], TEXT[:40], TEXT[:3], TEXT, TEXT[:51], TEXT[:25], TEXT[:25], "Quite another text, " * 4]
    results = engine.generate([SHORT.request(p, n) for n, p in enumerate(prompts)], SHORT, context=TEXT)
    assert [result.tokens for result in results] == [2 + n * 5 % 9 for n in range(len(prompts))]
    for ids, mine in seen:
        with torch.inference_mode():
            torch.testing.assert_close(mine, engine.model(torch.tensor([ids])).logits[0, -1], atol=2e-4, rtol=1e-3)


def test_one_prefill_serves_signals_waves_and_chunks():
    engine, lengths = tiny_engine(), []
    engine.model.register_forward_pre_hook(
        lambda _, args, kw: lengths.append(kw["input_ids"].shape[1]), with_kwargs=True
    )
    assert "".join(token.text for token in engine.read(TEXT, 4, 24)) == TEXT[4:24]
    several(engine, 3)
    several(engine, 1)
    engine.generate([SHORT.request(TEXT[:25], 0)], SHORT, context=TEXT)
    assert sum(length > 1 for length in lengths) == 1


def test_signals_are_those_of_the_next_token_distribution():
    engine = tiny_engine()
    ids = engine.template.encode(TEXT)[0]
    with torch.inference_mode():
        expected = torch.distributions.Categorical(logits=engine.model(torch.tensor([ids])).logits[0, 0])
    [reading] = engine.read(TEXT, 4, 9)
    wanted = (expected.entropy(), -expected.log_prob(torch.tensor(ids[1])), expected.probs.max())
    assert (reading.entropy, reading.kl, reading.confidence) == pytest.approx([float(x) for x in wanted], rel=1e-3)


def test_a_seed_repeats_a_run_also_with_two_visitors():
    engine = tiny_engine()
    with ThreadPoolExecutor(2) as pool:
        first, other, again, _ = pool.map(lambda prompt: several(engine, prompt=prompt), [TEXT, "Hello"] * 2)
    assert first == again != other
    assert len({completion.text for completion in first}) == 4
    assert several(engine, sampling=SHORT.but(seed=1)) != first


def test_text_streams_and_a_run_can_be_stopped():
    stop, texts = threading.Event(), []
    results = several(tiny_engine(), listener=Listener(lambda n, text: (texts.append(text), stop.set()), stop=stop))
    assert results == [None] * 4
    assert len(texts) == 4


@pytest.mark.parametrize("fits", [2, 0])
def test_running_out_of_memory_shrinks_the_batch(fits):
    engine = tiny_engine()
    narrow = SHORT.but(top_k=5)  # Batch size changes rounding, which can swap two of 49,152 near-equal tokens.
    expected = [completion.text for completion in several(engine, 8, narrow)]

    def refuse(module, args, kwargs):
        if kwargs["input_ids"].shape[0] > fits:
            raise torch.OutOfMemoryError("out of memory")

    engine.model.register_forward_pre_hook(refuse, with_kwargs=True)
    if fits:
        assert [completion.text for completion in several(engine, 8, narrow)] == expected
    else:
        with pytest.raises(FrugalError, match="even for one reply"):
            several(engine, 8)


def test_the_context_limit():
    engine = tiny_engine(window=32)
    with pytest.raises(FrugalError, match="has 40 tokens, and tiny reads at most 32"):
        several(engine, prompt=" cat" * 40)
    assert [(c.tokens, c.finish) for c in several(engine, 2, prompt=" cat" * 30)] == [(2, "length")] * 2


@pytest.mark.parametrize("options", [{"top_p": 0.5}, {"top_p": 0.97}, {"top_p": 1}, {"top_k": 5, "top_p": 0.9}])
def test_sampling_follows_the_distribution_that_transformers_uses(options):
    from transformers import TopKLogitsWarper, TopPLogitsWarper

    logits = torch.randn(1, 300, generator=torch.Generator().manual_seed(0))
    scores = TopKLogitsWarper(options.get("top_k", 300))(None, logits / 0.7)
    expected = TopPLogitsWarper(options["top_p"])(None, scores).softmax(1)[0]
    tokens, _ = sample(logits.expand(5000, -1), [(n + 0.5) / 5000 for n in range(5000)], Sampling(**options))
    torch.testing.assert_close(torch.tensor(tokens).bincount(minlength=300) / 5000, expected, atol=3e-4, rtol=0)


@pytest.mark.parametrize(("adds", "writes"), [(True, True), (True, False), (False, True)])
def test_exactly_one_bos_token(adds, writes):
    from transformers import AutoTokenizer

    mine = AutoTokenizer.from_pretrained(SMOL, add_bos_token=adds)
    mine.chat_template = "{{ bos_token }}" * writes + "{{ messages[0].content }}"
    template = Template(mine)
    assert template.encode(template.prompt("Hi"))[0].count(mine.bos_token_id) == 1


def test_a_base_model_stops_before_the_next_question(monkeypatch):
    engine = tiny_engine()
    monkeypatch.setattr(tokenizer(), "chat_template", None)
    script = iter(tokenizer().encode(" It is 4.\nQ: And 3 + 3?"))
    monkeypatch.setattr(batching, "sample", lambda *_: ([next(script)], [0.0]))
    [completion] = several(engine, 1, Sampling(), prompt=engine.template.prompt("2 + 2?"))
    assert (completion.text, completion.finish) == (" It is 4.", "end")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"device": "cuda:99"}, "isn't available"),
        ({"device": "tpu"}, "Unknown device"),
        ({"device": "cpu", "quantize": "4bit"}, "needs a CUDA GPU"),
    ],
)
def test_impossible_choices_are_explained(options, cause):
    with pytest.raises(FrugalError, match=cause):
        Model(model=SMOL, **options).open()
