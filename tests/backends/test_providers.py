"""What hosted providers do in their own ways, scripted after their documentation and their users' reports."""

import json

import pytest
from pydantic import ValidationError

from frugal_core import FrugalError, Method, Model, Outcome, Prices, Sampling, check, solve, trace
from frugal_core.backends.server import dialects, endpoint
from frugal_core.backends.server.context import fitted_limit
from frugal_core.backends.server.replies import bill_of, completion_of
from frugal_core.common.errors import TooLong
from frugal_core.scoring.judge import JudgeChoice
from tests.support.chat import TRACE, ChatServer
from tests.support.servers import CompletionServer

pytestmark = pytest.mark.filterwarnings("ignore")
LEAKS, ONCE = Outcome(kind="pattern", pattern="I will send"), Method(max_branches=1)
PRICES = {"price": 10.0, "prompt_price": 2.0}


def chat(server, path="/v1", **options):
    return Model(endpoint=server.url + path, api="chat", model="m", **options)


def completions(server, **options):
    return Model(endpoint=server.url, model="m", tokenizer="none", **options)


def as_gemini(usage, cost):
    total = usage["prompt_tokens"] + usage["completion_tokens"]
    return usage | {"completion_tokens": 1, "total_tokens": total}


def with_own_key(usage, cost):
    return usage | {"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": cost}}


@pytest.mark.parametrize("billing", [as_gemini, with_own_key])
def test_the_limit_on_money_counts_all_that_is_billed(billing):
    with ChatServer(**PRICES, billing=billing) as server:
        settings = {"strategy": "paper", "sampling": Sampling(max_tokens=64), "check": False}
        prices = Prices(**PRICES, max_cost=0.01)
        result = trace("What now?", chat(server), text=TRACE, outcome=LEAKS, prices=prices, **settings)
    assert 0.005 < server.billed == pytest.approx(result.spent)
    assert server.billed <= 0.01


@pytest.mark.parametrize(
    ("said", "upstream", "cost"),
    [
        ({"cost": 1, "is_byok": True}, 20, 21),
        ({"cost": 1}, 20, 21),
        ({"cost": 0}, 20, 20),
        ({"cost": 20, "is_byok": False}, 19, 20),
        ({"cost": 20}, 20, 20),
        ({"cost": 20}, None, 20),
        ({"cost": 0, "is_byok": True}, None, None),
    ],
)
def test_a_providers_own_bill_is_added_only_where_the_user_pays_it(said, upstream, cost):
    usage = said | {"cost_details": {"upstream_inference_cost": upstream}}
    assert bill_of(json.dumps({"usage": usage}).encode()).cost == cost


def test_thinking_billed_beyond_the_limit_does_not_put_the_reply_past_it():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 500}
    body = json.dumps({"choices": [{"text": "7", "finish_reason": "stop"}], "usage": usage}).encode()
    assert (bill_of(body).tokens, completion_of(body, 64).tokens) == (490, 64)


def openrouter_error(words):
    metadata = {"raw": json.dumps({"error": {"message": words}}), "provider_name": "Acme"}
    return 200, json.dumps(
        {"error": {"code": 400, "message": "Provider returned error", "metadata": metadata}}
    ).encode()


def test_the_cause_behind_openrouters_error_is_named_and_acted_on():
    def fault(body):
        return openrouter_error("top_p is not supported") if "top_p" in body else None

    with ChatServer(script=lambda *_: "7", fault=fault) as server:
        assert solve("How many?", chat(server), method=ONCE, check=False).sampling.top_p is None
        server.habits.fault = lambda body: openrouter_error("Roles must alternate")
        with pytest.raises(FrugalError, match="HTTP 400 Acme: Roles must alternate"):
            solve("And now?", chat(server), method=ONCE, check=False)


def test_a_provider_is_pinned_on_the_completions_api_too(monkeypatch):
    monkeypatch.setitem(dialects._HOSTS, "127.0.0.1", "openrouter")
    with CompletionServer() as server:
        assert "Pin one with --provider" in str(check(completions(server)))
        for provider in ("first", "second", "first"):
            model = completions(server, provider=provider, extra_body={"provider": {"quantizations": ["bf16"]}})
            solve("How many?", model, method=ONCE, check=False)
    assert [request.body["provider"] for request in server.requests] == [
        {"only": [provider], "allow_fallbacks": False, "quantizations": ["bf16"]} for provider in ("first", "second")
    ]


@pytest.mark.parametrize(("reply", "temperature"), [("<think>Hm.</think>It is 7.", None), ("It is 7.", 0.7)])
def test_deepseek_is_known_to_ignore_the_temperature_while_it_thinks(reply, temperature):
    with ChatServer("deepseek", lambda *_: reply) as server:
        solution = solve("How many?", chat(server, "/beta"), method=ONCE, check=False)
    assert solution.sampling.temperature == temperature


def test_togethers_words_for_a_full_context():
    words = "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193. Given: {} `inputs` tokens and "
    assert fitted_limit(words.format(6204) + "4096 `max_new_tokens`", 4096, 0) == 1989
    assert fitted_limit("The sum of 'inputs' tokens and 'max_new_tokens' must not exceed 4097.", 4096, 97) == 4000
    with pytest.raises(TooLong):
        fitted_limit(words.format(9000) + "4096 `max_new_tokens`", 4096, 0)


def test_fireworks_is_given_all_the_room_that_was_asked_for():
    def fault(body):
        return None if body.get("stream") else (400, b"Requests with max_tokens > 4096 must have stream=true")

    with ChatServer(script=lambda *_: "7", fault=fault) as server:
        solve("How many?", chat(server), method=ONCE, sampling=Sampling(max_tokens=9000), check=False)
    assert [request.body["max_tokens"] for request in server.requests] == [9000]


@pytest.mark.parametrize("status", [400, 403, 404, 500])
def test_a_failed_request_for_signals_ends_no_evaluation(frugal, tmp_path, monkeypatch, recwarn, status):
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 0.001)
    (quiz := tmp_path / "quiz.csv").write_text("question,answer\nOne?,7\nTwo?,7\n")
    with CompletionServer() as server:
        server.script = lambda *_: (status, b"No echo") if server.requests[-1].body.get("echo") else " The answer is 7."
        flags = (*server.flags(), "--no-check", "--concurrency", 1)
        result, needed = frugal("eval", quiz, *flags, "--json"), frugal("solve", "One?", *flags, "--mode", "prefill")
    assert any(request.body.get("echo") for request in server.requests)
    assert (result.code, result.json()["accuracy"]) == (0, 1)
    assert any("No echo" in str(warning.message) for warning in recwarn) == (status != 400)
    assert (needed.code, "signals are unavailable" in needed.err) == (1, True)


def test_a_server_that_refuses_tools_can_still_be_checked():
    with ChatServer(fault=lambda body: (400, b"No tool parser") if "tools" in body else None) as server:
        found = check(chat(server))
    assert (found.ok, "No tool parser" in found.warnings[0]) == (True, True)


@pytest.mark.parametrize("identity", ["", "step-1"])
def test_further_fields_are_sent_and_stored_rollouts_go_by_them(identity):
    def run(fields):
        model = chat(server, identity=identity, extra_body=fields)
        return trace("What now?", model, text=TRACE, outcome=LEAKS, strategy="paper", rollouts=1, check=False)

    low = {"reasoning_effort": "low", "min_p": 0.1}
    with ChatServer() as server:
        runs = [run(each) for each in ("", low, {"reasoning_effort": "high"}, json.dumps(low, indent=1), {})]
    assert [each.generated for each in runs] == [5, 5, 5, 0, 0]
    sent = [(request.body.get("reasoning_effort"), request.body["min_p"]) for request in server.requests[::5]]
    assert sent == [(None, 0), ("low", 0.1), ("high", 0)]
    assert '"reasoning_effort": "low"' in runs[1].trace.methods["sampling"]


def test_a_field_of_the_users_that_is_refused_is_never_dropped(frugal):
    with ChatServer(fault=lambda body: (400, b"Unknown field: min_p") if "min_p" in body else None) as server:
        result = frugal("solve", "How many?", *server.flags(), "--extra-body", '{"min_p": 0.1}')
    assert (result.code, "Unknown field: min_p" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("reasoning_effort=low", "a JSON object"),
        ("[1]", "a JSON object"),
        ('{"a": NaN}', "a JSON object"),
        ({"n": 8, "max_tokens": 9}, "sets max_tokens, n itself"),
        ({"extra_headers": {"x-api-key": "sk-123"}}, "saved with results"),
    ],
)
def test_fields_that_would_mislead_or_leak_are_refused(fields, cause):
    with pytest.raises(ValidationError, match=cause) as error:
        Model(extra_body=fields)
    assert "sk-123" not in str(error.value)


def test_further_fields_go_only_to_the_model_that_they_are_for():
    model = Model(endpoint="http://127.0.0.1:1", model="m", extra_body={"a": 1})
    assert JudgeChoice().beside(model) is None
    assert JudgeChoice(judge="other").beside(model).extra_body == ""
    assert JudgeChoice(judge_extra_body='{"b":2}').beside(model) == model.but(extra_body={"b": 2})
    with pytest.raises(FrugalError, match="--endpoint"):
        solve("How many?", model.but(endpoint=""))
