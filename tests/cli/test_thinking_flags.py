"""`--thinking`, `--template-arg` and `--thinking-marks`, on each backend."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from frugal_core import FrugalError, Method, Model, Sampling, solve
from frugal_core.common.settings import as_text
from frugal_core.scoring.judge import JudgeChoice
from frugal_core.studies.saved import load_study
from tests.support.chat import ChatServer
from tests.support.models import Scripted, serving_as, tiny_engine
from tests.support.servers import CompletionServer
from tests.support.templates import real_template

ONE_BRANCH = ["--mode", "static", "--max-branches", "1"]
CLOSED = "<|im_start|>assistant\n<think>\n\n</think>\n\n"


def test_the_embedded_engine_is_loaded_once_for_both_positions(monkeypatch):
    engine, prompts, loads = tiny_engine(), [], []
    engine.template, submit = real_template("qwen3"), engine.submit
    monkeypatch.setattr(engine, "submit", lambda request: prompts.append(request.prompt) or submit(request))
    monkeypatch.setattr("frugal_core.backends.opening._LOADED", {})
    monkeypatch.setattr("frugal_core.backends.local.loading.load", lambda *choice: loads.append(choice) or engine)
    for thinking in (True, False):
        method = Method(mode="static", max_branches=1)
        solve("Q?", Model(model="tiny", thinking=thinking), method=method, sampling=Sampling(max_tokens=2))
    assert [prompt.endswith(CLOSED) for prompt in prompts if "Q?" in prompt] == [False, True]
    assert len(loads) == 1


def test_a_completions_server_is_sent_the_rendered_prompt(frugal, monkeypatch):
    template = real_template("gptoss")
    monkeypatch.setattr("frugal_core.backends.server.completions.template_of", lambda name: template)
    with CompletionServer() as server:
        flags = [*server.flags(), "--template-arg", "reasoning_effort=low", "--template-arg", "model_identity=A, B"]
        assert frugal("solve", "Q?", *flags, *ONE_BRANCH, "--no-check").code == 0
    body = server.requests[-1].body
    assert "<|message|>A, B\n" in body["prompt"] and "Reasoning: low\n" in body["prompt"]
    assert body["skip_special_tokens"] is False


def test_a_chat_server_is_sent_the_arguments(frugal):
    with ChatServer() as server:
        flags = [*server.flags(), *ONE_BRANCH, "--thinking", "on", "--template-arg", "budget=5"]
        assert frugal("solve", "Q?", *flags).code == 0
    assert server.requests[-1].body["chat_template_kwargs"] == {"budget": 5, "enable_thinking": True, "thinking": True}


@pytest.mark.parametrize("command", ["solve", "trace"])
@pytest.mark.parametrize(("kind", "cause"), [("vllm", "doesn’t turn the thinking off"), ("deepseek", "takes no arg")])
def test_a_chat_server_that_would_ignore_the_switch_is_refused(frugal, command, kind, cause):
    with ChatServer(kind) as server:
        result = frugal(command, "Q?", *server.flags(), "--thinking", "off")
    assert result.code != 0 and cause in result.err
    assert not any("Q?" in json.dumps(request.body) for request in server.requests)


def test_a_study_and_an_evaluation_keep_each_position_apart(frugal, tmp_path):
    (file := tmp_path / "q.jsonl").write_text('{"question": "Q?", "answer": "7"}\n')
    model = Scripted(lambda prompt, rng: f"The answer is {5 if CLOSED in prompt else 7}.")
    model.template, accuracies = real_template("qwen3"), []
    with serving_as(**{str(tmp_path): model}):
        for position in ("on", "off"):
            flags = ["--model", tmp_path, "--thinking", position]
            assert frugal("trace", "--file", file, "--study", "s", "--rollouts", "2", *flags).code == 0
            accuracies.append(json.loads(frugal("eval", file, *flags, *ONE_BRANCH, "--json").out)["accuracy"])
    assert accuracies == [1, 0]
    assert [row.spec.model.thinking for row in load_study("s").rows] == ["on", "off"]


def test_a_judge_has_none_of_the_models_options():
    model = Model(model="m", thinking="off", template_args={"a": 1}, thinking_marks="<a>...</a>")
    assert JudgeChoice().beside(model) is None
    assert JudgeChoice(judge="other").beside(model) == Model(model="other")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("qwen3", {"template_args": "enable_thinkng=false"}, "no argument enable_thinkng"),
        ("qwen3", {"template_args": "add_generation_prompt=false"}, "can't be a template argument"),
        ("qwen3", {"thinking": "on", "template_args": "enable_thinking=False"}, "contradicts"),
        ("mistral_medium_3_5", {"template_args": "reasoning_effort=low"}, 'either "none" or "high"'),
        ("gptoss", {"template_args": "reasoning_effort=3"}, "refuses"),
        ("smollm2", {"thinking": "on"}, "no chat template with a switch"),
    ],
)
def test_an_option_that_the_template_would_ignore_is_refused(name, options, cause):
    with pytest.raises(FrugalError, match=cause):
        real_template(name).with_options(Model(**options).template_options)


@pytest.mark.parametrize(
    "options",
    [
        {"template_args": "low"},
        {"template_args": {"a b": 1}},
        {"template_args": {"a": object()}},
        {"thinking_marks": "<a>"},
        {"thinking_marks": "```...```"},
        {"thinking": "maybe"},
    ],
)
def test_a_malformed_option_is_refused(options):
    with pytest.raises(ValidationError):
        Model(**options)


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text("aTrue1, =\"'"), st.lists, max_leaves=3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["a", "b_1"]), VALUES | st.sampled_from(["true", "True", "NaN", "x, b=2"])))
def test_arguments_come_back_from_the_text_that_the_app_shows(arguments):
    shown = as_text(Model(template_args=arguments).template_args)
    assert Model(template_args=shown).template_options.arguments == arguments
