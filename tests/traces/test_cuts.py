"""Where a trace is cut, and that a stored one keeps its prompt and its cuts."""

from datetime import datetime
from functools import cache
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from frugal_core import FrugalError
from frugal_core.backends import templates
from frugal_core.backends.templates import Template
from frugal_core.live import preparing
from frugal_core.traces import splitting
from frugal_core.traces.own_chunks import snap
from frugal_core.traces.splitting import split
from tests.support.live import TEXT, anchored, live
from tests.support.models import Scripted

PIECES = [
    "So we add them up",
    "It is 14",
    "Wait",
    " ",
    ".",
    "?",
    "\n",
    "\n\n",
    ".\n\n",
    ")",
    "**",
    "é",
    "答案",
    "</think>",
]
CHAT = "User: {{ messages[0].content }}\nAssistant:\n"


@cache
def _trained():
    """Like Qwen's, it takes the line breaks after punctuation into the same token."""
    pieces = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    tokenizer = Tokenizer(models.BPE())
    steps = [pre_tokenizers.Split(Regex(pieces), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    trainer = trainers.BpeTrainer(vocab_size=400, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    tokenizer.train_from_iterator([a + b for a in [*PIECES, ":"] for b in PIECES], trainer)
    return tokenizer


def joining(chat_template=CHAT):
    return Template(PreTrainedTokenizerFast(tokenizer_object=_trained(), chat_template=chat_template))


def model_with(template):
    (model := Scripted(anchored)).template = template
    return model


def splits_a_token(template, prompts, whole):
    ids = template.encode(whole)[0]
    return any((mine := template.encode(prompt)[0]) != ids[: len(mine)] for prompt in prompts)


@given(st.lists(st.sampled_from(PIECES), min_size=30, max_size=120).map("".join))
def test_every_prefixs_tokens_begin_the_whole_traces(text):
    template, text = joining(), "So" + text
    chunks = snap("Answer:\n", split(text), template)
    assert "".join(chunks) == text
    assert all(chunk.strip() for chunk in chunks)
    assert not splits_a_token(template, accumulate(chunks[:-1], initial="Answer:\n"), "Answer:\n" + text)


def test_a_live_run_sends_only_such_prefixes():
    model, text = model_with(joining()), "\n" + TEXT.replace(". ", ".\n\n")
    experiment = live(model, "paper", text=text, cap=1).experiment
    whole = experiment.prompt + "".join(experiment.chunks)
    assert splits_a_token(model.template, accumulate(split(text.lstrip()), initial=experiment.prompt), whole)
    assert not splits_a_token(model.template, [request.prompt for request in model.requests], whole)
    assert len(model.requests) == 10


def test_a_stored_trace_keeps_its_cuts_after_splitting_has_changed(monkeypatch):
    first = live(Scripted(anchored), "paper")
    monkeypatch.setattr(preparing, "split", lambda text, thinking: [text[:30], text[30:]])
    again = live(Scripted(anchored), "paper", cap=30)
    assert (again.experiment.chunks, again.generated) == (first.experiment.chunks, 0)


def test_a_run_that_was_saved_with_a_list_as_one_chunk_keeps_it(monkeypatch):
    text = f" We count them:\n- Monday brings 12\n- Tuesday brings 9. {TEXT}"
    with monkeypatch.context() as patch:  # As earlier releases cut it.
        patch.setattr(splitting, "line_ends", lambda text, inside, thinking: iter(()))
        first = live(Scripted(anchored), "paper", text=text, cap=2)
    again = live(Scripted(anchored), "paper", text=text, cap=2)
    assert len(split(text)) == len(first.experiment.chunks) + 2
    assert (again.experiment.id, again.experiment.chunks) == (first.experiment.id, first.experiment.chunks)
    assert again.generated == 0


def test_a_dated_template_gives_one_prompt_and_a_stored_trace_keeps_its_own(monkeypatch):
    dated = joining("Today is {{ strftime_now('%d %b %Y') }}.\n" + CHAT)
    assert dated.prompt("Hi").startswith("Today is 01 Jan 2025.")
    with monkeypatch.context() as patch:  # As the first release would have stored it.
        patch.setattr(templates, "_TODAY", datetime(2026, 3, 4))
        first = live(model_with(dated), "paper")
    again = live(model_with(dated), "paper")
    assert (again.experiment.id, again.generated) == (first.experiment.id, 0)
    assert live(model_with(joining()), "paper").generated == 400


def test_a_trace_that_has_lost_its_channels_is_refused():
    harmony = joining("{# <|channel|>analysis<|message|> #}" + CHAT)
    with pytest.raises(FrugalError, match="keep special tokens"):
        live(model_with(harmony), text="analysisLet me add them.assistantfinalThe answer is 7.")
