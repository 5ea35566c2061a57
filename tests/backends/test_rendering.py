"""On the chat API too, a rollout's prompt is the trace's own prompt plus its prefix."""

from itertools import accumulate

import pytest

from frugal_core import FrugalError, Method, Model, Outcome, check, solve, trace
from frugal_core.backends.template_options import TemplateOptions
from frugal_core.common.stop import Stop
from tests.support.chat import ChatServer
from tests.support.engines import Engine
from tests.support.templates import real_template

pytestmark = pytest.mark.filterwarnings("ignore")

THOUGHT, REPLY = "I could add them up. So the answer is 5.", "The answer is 7."
IN_TAGS = f"<think>\n{THOUGHT}\n</think>\n\n{REPLY}"
WRITTEN = {
    "qwen3": IN_TAGS,
    "deepseek_r1_distill": IN_TAGS.removeprefix("<think>\n"),
    "gemma4": f"<|channel>thought\n{THOUGHT}\n<channel|>{REPLY}",
    "gptoss": f"<|channel|>analysis<|message|>{THOUGHT}<|end|><|start|>assistant<|channel|>final<|message|>{REPLY}",
    "smollm2": f"I could add them up. {REPLY}",
}
UNSEEN = ("/tokenize", "/apply-template")


def engine(name, kind="vllm", **habits):
    return Engine(name, WRITTEN[name], kind, **habits)


def model(server, **options):
    return Model(endpoint=f"{server.url}/v1", api="chat", model="m", retries=0, **options)


def traced(server, options=None, **given):
    settings = {"instruction": "", "strategy": "paper", "rollouts": 2, "outcome": Outcome(gold="7")} | given
    return trace("Q?", model(server, **options or {}), **settings)


def own_prompts(server, result, **arguments):
    return {*accumulate(result.experiment.chunks[:-1], initial=server.prompt_for("Q?", **arguments))}


def routes(server):
    return {path for path, _ in server.requests}


@pytest.mark.parametrize("is_checked", [True, False])
@pytest.mark.parametrize("kind", ["vllm", "sglang", "llama.cpp"])
@pytest.mark.parametrize("name", ["qwen3", "deepseek_r1_distill", "smollm2"])
def test_the_model_reads_its_own_prompt_and_the_prefix_and_nothing_else(name, kind, is_checked):
    with engine(name, kind, parser=name != "smollm2") as server:
        result = traced(server, check=is_checked)
    assert "".join(result.experiment.chunks).startswith(WRITTEN[name])
    assert {*server.prompts} == own_prompts(server, result)
    assert (result.run.unusable.sum(), result.run.estimate.rate.min()) == (0, 1)
    if not is_checked:
        assert sum(path.endswith("completions") for path, _ in server.requests) == len(server.prompts)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("qwen3", {}), ("deepseek_r1_distill", {}), ("gptoss", {}), ("gemma4", {"enable_thinking": True})],
)
def test_a_pasted_trace_gets_the_marks_that_the_servers_template_shows(name, arguments):
    with engine(name) as server:
        result = traced(server, {"thinking": arguments.get("enable_thinking")}, text=IN_TAGS, check=False)
    assert "".join(result.experiment.chunks) == WRITTEN[name]
    assert {*server.prompts} == own_prompts(server, result, **arguments)


@pytest.mark.parametrize(
    "name",
    ["deepseek_r1_distill_v2", "deepseekv3_v6", "gemma4_v2", "glm5", "inkling", "mistral_medium_3_5", "muse_glimmer"],
)
def test_a_server_shows_as_much_of_the_thinking_as_its_template_does(name):
    with Engine(name, "") as server:
        served, own = model(server).open().trace_template(TemplateOptions(), Stop()), real_template(name)
        assert (served.thinking.own.opening, served.is_thinking_off) == (own.thinking.own.opening, own.is_thinking_off)


def test_a_trace_that_thinks_is_refused_where_the_thinking_is_off():
    with engine("gemma4") as server, pytest.raises(FrugalError, match="--thinking on"):
        traced(server, text=IN_TAGS, check=False)
    with ChatServer() as hosted, pytest.raises(FrugalError, match="--thinking on"):
        traced(hosted, {"thinking": False}, text=IN_TAGS, check=False)
    assert server.prompts == hosted.requests == []


def test_a_field_that_vllm_hands_to_the_template_is_rendered_too():
    with engine("gptoss") as server:
        result = traced(server, {"extra_body": {"reasoning_effort": "low"}}, check=False)
    assert {*server.prompts} == own_prompts(server, result, reasoning_effort="low")
    assert "Reasoning: low" in server.prompts[0]


def test_special_tokens_are_asked_for():
    with engine("gptoss", "llama.cpp") as server:
        traced(server, check=False)
    body = next(body for path, body in server.requests if path == "/v1/completions")
    assert (body["skip_special_tokens"], "stop" in body) == (False, False)
    assert {"<|channel|>", "<|message|>", "<|end|>", "<|start|>"} <= {*body["preserved_tokens"]}


@pytest.mark.parametrize("parser", [True, False])
@pytest.mark.parametrize("name", ["qwen3", "deepseek_r1_distill"])
def test_a_vote_continues_nothing_and_stays_on_the_chat_api(name, parser):
    with engine(name, parser=parser) as server:
        solution = solve("Q?", model(server), method=Method(mode="static", max_branches=2))
    assert (solution.answer, routes(server)) == ("7", {"/v1/chat/completions"})


def test_the_model_judges_its_own_rollouts_through_the_chat_api():
    with Engine("deepseek_r1_distill", "Hm.\n</think>\n\nYes.", parser=True) as server:
        result = traced(server, outcome=Outcome(rubric="Good?"), check=False)
    rulings = [body for path, body in server.requests if path == "/v1/chat/completions"]
    assert (result.run.estimate.rate.min(), {body["messages"][-1]["role"] for body in rulings}) == (1, {"user"})
    assert not any("Hm." in body["messages"][-1]["content"] for body in rulings)


def test_without_a_completions_api_chat_serves_only_where_it_renders_the_same():
    with engine("smollm2", lacks=["/v1/completions"]) as server:
        result = traced(server)
    assert {*server.prompts} == own_prompts(server, result)
    for name, kind in (("qwen3", "vllm"), ("deepseek_r1_distill", "vllm"), ("deepseek_r1_distill", "sglang")):
        with (
            engine(name, kind, lacks=["/v1/completions"]) as server,
            pytest.raises(FrugalError, match=r"rewrites a reply .* no completions API"),
        ):
            traced(server, check=False)
        assert all((server.prompt_for("Q?") + WRITTEN[name]).startswith(prompt) for prompt in server.prompts)


@pytest.mark.parametrize("parser", [True, False])
@pytest.mark.parametrize(("name", "kind"), [("qwen3", "vllm"), ("deepseek_r1_distill", "sglang")])
def test_a_server_that_does_not_render_is_caught_by_its_count_of_tokens(name, kind, parser):
    with engine(name, kind, parser=parser, lacks=UNSEEN) as server, pytest.raises(FrugalError, match="adds to a pre"):
        traced(server)
    assert server.prompts == []


def test_a_server_that_does_not_render_passes_where_it_adds_nothing():
    with engine("qwen3", "sglang", parser=True, lacks=UNSEEN) as server:
        result = traced(server, text=IN_TAGS)
    assert {*server.prompts} == own_prompts(server, result)


def test_r1_without_a_parser_fails_the_check_where_nothing_is_rendered():
    with engine("deepseek_r1_distill", lacks=UNSEEN) as server:
        assert "Once the thinking is closed it loses it" in str(check(model(server)))


def test_think_tags_are_never_sent_for_another_familys_marks(monkeypatch):
    monkeypatch.setattr("frugal_core.backends.opening.template_of", lambda name: real_template("gptoss"))
    with ChatServer() as server, pytest.raises(FrugalError, match=r"marked with <\|channel\|>analysis"):
        traced(server, {"tokenizer": "gpt-oss"}, text=IN_TAGS, check=False)
    assert {request.body["messages"][-1]["role"] for request in server.requests} <= {"user"}


def test_another_familys_marks_are_not_sent_to_a_parser_that_would_drop_them():
    with ChatServer() as server, pytest.raises(FrugalError, match=r"marked with <\|channel>thought"):
        traced(server, text=WRITTEN["gemma4"])


def test_an_engine_that_fails_to_render_is_not_taken_for_one_that_cannot():
    with engine("qwen3") as server:
        server.faults["/tokenize"] = 503
        with pytest.raises(FrugalError, match="503"):
            traced(server, check=False)
        server.faults.clear()
        result = traced(server, check=False)
    assert {*server.prompts} == own_prompts(server, result)


def test_a_server_that_is_restarted_with_another_template_is_asked_again():
    with engine("qwen3") as server:
        traced(server, text=IN_TAGS, check=False)
        server.use("deepseek_r1_distill")
        server.prompts.clear()
        result = traced(server, text=IN_TAGS, check=False)
    assert {*server.prompts} == own_prompts(server, result)
