"""Replies are streamed, so that the timeout is for silence. What a stream adds up to is what would have come whole."""

import json
import urllib.request
from dataclasses import replace

import pytest

from frugal_core import Model, Sampling
from frugal_core.backends.money import Billing, CostLimit, Prices, Tariff
from frugal_core.backends.protocol import Completion
from frugal_core.backends.server import base, endpoint, streams
from frugal_core.rollouts.series import Sample, Series
from tests.support.models import SMOL, connect
from tests.support.servers import until
from tests.support.streams import CUT, DONE, HANG, StreamServer, delta, event, text, usage

COUNTED = usage(prompt_tokens=5, completion_tokens=3)
BEGUN = [text(" It"), text(" is")]
WHOLE = [*BEGUN, text(" 7.", "stop"), COUNTED, DONE]
SEVEN = Completion(" It is 7.", 3, "end")
PLAIN = json.dumps({"choices": [{"text": " It is 7.", "finish_reason": "stop"}], "usage": {"completion_tokens": 3}})


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(streams, "_CLOSING_SECONDS", 0.05)


def backend_of(server, **options):
    return Model(endpoint=server.url, model="m", tokenizer="none", **options).open()


def ask(backend, **fields):
    request = Sampling(max_tokens=100).request(backend.template.prompt("Q?"), 0)
    return backend.submit(replace(request, **fields)).result()


@pytest.mark.slow
def test_a_reply_that_takes_longer_than_the_timeout_is_bought_once_and_kept():
    steps = [step for piece in [*[text("")] * 20, *WHOLE] for step in (0.1, piece)]
    with StreamServer(steps) as server:
        assert ask(backend_of(server, timeout=2)) == SEVEN
    [request] = server.requests
    assert (request["stream"], request["stream_options"]) == (True, {"include_usage": True})


@pytest.mark.parametrize(
    "script",
    [
        [*BEGUN, text(" 7."), text("", "stop"), COUNTED, DONE],
        [*BEGUN, text(" 7.", "stop"), COUNTED],
        [*BEGUN, text(" 7."), COUNTED, DONE],
        [*WHOLE, HANG],
        [*BEGUN, text(" 7.", "stop"), CUT],
        [b": PROCESSING\n\n", event({"choices": []}), b"event: ping\ndata: now\n\n", *WHOLE],
        [b"".join(WHOLE).replace(b"\n", b"\r\n").replace(b"data: ", b"data:").strip()],
        (200, b"".join(WHOLE), {"Content-Type": "application/json"}),
        (200, PLAIN.encode(), {"Content-Type": "application/json"}),
        [b"\n", b"\n", PLAIN.encode()],
    ],
    ids=[
        *("the reason apart", "no closing event", "no reason", "left open", "cut after the end", "keep-alives"),
        *("other line ends", "mislabelled", "one plain body", "a plain body called a stream"),
    ],
)
def test_the_ways_in_which_servers_send_a_whole_reply(script):
    with StreamServer(script) as server:
        assert ask(backend_of(server, retries=0)) == SEVEN


def test_characters_survive_wherever_the_stream_is_divided():
    whole = text("é\u2028√ ") + text("\ud83d") + text("\ude00", "stop")
    with StreamServer([step for byte in whole for step in (bytes([byte]), 0.0005)]) as server:
        assert ask(backend_of(server)).text == "é\u2028√ 😀"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (BEGUN, "broke off"),
        ([*BEGUN, CUT], "the connection broke"),
        ([*BEGUN, HANG], "no more of it, within 0.3 s"),
        ([*BEGUN, b'data: {"choi\n\n', *WHOLE], "a broken reply"),
        ([*BEGUN, event({"error": {"message": "Engine died", "code": 500}}), DONE], "Engine died"),
        ([*BEGUN, event({"object": "error", "message": "Engine died"}), DONE], "Engine died"),
        ([*BEGUN, b"event: error\ndata: Overloaded\n\n"], "Overloaded"),
        ([*BEGUN, text("", "abort"), DONE], "a broken reply"),
    ],
)
def test_half_a_reply_is_never_a_result_and_is_paid_for_at_its_worst(script, cause):
    billing = Billing(CostLimit(), Tariff(Prices(price=1e6)))
    with StreamServer(script, script, script, WHOLE) as server:
        failed = ask(backend_of(server, timeout=0.3 if HANG in script else 60, retries=1), billing=billing)
        assert (failed.finish, cause in failed.text, billing.cost_limit.spent) == ("error", True, 200)
        assert ask(backend_of(server, timeout=1, retries=2)) == SEVEN


def test_what_was_written_before_a_rate_limit_is_paid_for():
    running = event({"choices": [{"text": " It"}], "usage": {"prompt_tokens": 5, "completion_tokens": 1}})
    billing = Billing(CostLimit(), Tariff(Prices(price=1e6)))
    with StreamServer([running, event({"error": {"code": 429, "message": "Slow down"}})], WHOLE) as server:
        assert (ask(backend_of(server), billing=billing), billing.cost_limit.spent) == (SEVEN, 100 + 3)


@pytest.mark.slow
def test_keep_alives_put_off_the_timeout_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(endpoint, "_MOST_KEPT_ALIVE", 3)
    waiting = [b": waiting\n\n", 0.05]
    with StreamServer([*waiting * 25, *WHOLE], waiting * 1000) as server:
        backend = backend_of(server, timeout=1, retries=0)
        assert (ask(backend), ask(backend).finish) == (SEVEN, "error")


@pytest.mark.parametrize(
    ("complaint", "left"),
    [
        ("Extra inputs are not permitted: stream_options", {"stream"}),
        ("Your organization must be verified to stream this model.", set()),
        ("Streaming is not supported.", set()),
        ("top_k is unknown upstream, with stream=true.", {"stream", "stream_options"}),
    ],
)
def test_a_server_that_refuses_to_stream_is_asked_without(complaint, left):
    with StreamServer((400, complaint.encode()), (200, PLAIN.encode())) as server:
        backend = backend_of(server)
        assert [ask(backend), ask(backend)] == [SEVEN, SEVEN]
    assert [request.keys() & base.STREAMING for request in server.requests[1:]] == [left, left]


def test_a_complaint_that_only_mentions_the_stream_does_not_end_streaming():
    too_long = (400, b"Error in stream: the context length is 60 tokens, and there are 10 input tokens.")
    with StreamServer(too_long, too_long, WHOLE) as server:
        assert ask(backend_of(server)) == SEVEN
    assert (server.requests[-1]["stream"], server.requests[-1]["max_tokens"]) == (True, 50)


def test_log_probabilities_are_gathered_from_every_chunk():
    chunks = [text(" It", logprobs={"token_logprobs": [-1, -2]}), text(".", logprobs={"content": [{"logprob": -6}]})]
    with StreamServer([*chunks, text("", "length"), DONE]) as server:
        assert ask(backend_of(server), wants_logprob=True) == Completion(" It.", 100, "length", -3)


def _thought(words):
    return [{"type": "thinking", "thinking": [{"type": "text", "text": words}]}]


def _detail(words):
    return [{"type": "reasoning.text", "text": words, "index": 0, "format": "unknown"}]


@pytest.mark.parametrize(
    "thinking",
    [
        lambda words: {"role": "assistant", "reasoning_content": words, "content": None},
        lambda words: {"reasoning": words, "reasoning_details": _detail(words), "content": ""},
        lambda words: {"reasoning_details": _detail(words)},
        lambda words: {"content": _thought(words)},
    ],
    ids=["DeepSeek", "OpenRouter", "details alone", "Mistral"],
)
def test_thinking_and_reply_are_put_together_with_nothing_between_their_pieces(thinking):
    pieces = [delta(**thinking(words)) for words in ("Three", " six", "es.")]
    with StreamServer([*pieces, delta(content="It is 1"), delta("stop", content="8."), DONE]) as server:
        assert ask(backend_of(server, api="chat")).text == "<think>\nThree sixes.\n</think>\n\nIt is 18."


def test_calls_of_tools_are_put_together():
    def call(index, arguments, **named):
        return delta(tool_calls=[{"index": index, "function": {"arguments": arguments, **named}}])

    calls = [{"function": {"name": name, "arguments": '{"to": 1}'}} for name in ("send", "ring")]
    whole = json.dumps({"choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]})
    pieces = [
        call(0, "", name="send"),
        call(1, '{"to"', name="ring"),
        call(0, '{"to": 1}'),
        call(1, ": 1}", name="ring"),
    ]
    with StreamServer([*pieces, delta("tool_calls")], (200, whole.encode())) as server:
        backend = backend_of(server, api="chat")
        first, second = ask(backend), ask(backend)
    assert (first, first.text.count("<tool_call>")) == (second, 2)


def test_the_text_so_far_is_shown_and_a_stop_closes_the_stream(monkeypatch):
    monkeypatch.setattr(base, "_SECONDS_BETWEEN_SHOWINGS", 0)
    shown, series = [], Series("branch", "", "Hi", Sampling())
    with StreamServer([*BEGUN, HANG]) as server:
        client = connect(Model(endpoint=server.url, model="m", tokenizer="none"), check=False)
        with client.task() as task:
            task.submit(Sample(series, 0, shown.append))
            until(lambda: len(shown) == 2)
        until(lambda: server.hung_up)
    assert (shown, client.store.rollouts.get(series.key, 0)) == ([" It", " It is"], None)


@pytest.mark.parametrize("api", ["completions", "chat"])
def test_the_real_llama_server_streams_what_it_sends_whole_and_a_stop_ends_its_work(llama, api, monkeypatch):
    def slot():
        with urllib.request.urlopen(url.removesuffix("/v1") + "/slots") as reply:
            return json.load(reply)[0]

    with llama(slots=1, context=8192) as url:
        model = Model(endpoint=url, api=api, tokenizer=SMOL)
        client, shown = connect(model, check=False), []
        prompt = client.backend.template.prompt("Count up to 5000.") + "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,"
        short = Sampling(temperature=0, max_tokens=12).request(prompt, 0, wants_logprob=True)
        in_pieces = client.probe(short).result()
        with monkeypatch.context() as patch:
            patch.delitem(base.STREAMING, "stream")
            whole = client.probe(short).result()
        assert (in_pieces.text, in_pieces.tokens, in_pieces.finish) == (whole.text, 12, "length")
        assert in_pieces.prompt_tokens == whole.prompt_tokens
        assert in_pieces.logprob == pytest.approx(whole.logprob, abs=0.02)

        with client.task() as task:
            task.submit(
                Sample(Series("rollout", "", prompt, Sampling(temperature=0, max_tokens=8000)), 0, shown.append)
            )
            until(lambda: len(shown) > 1)
            assert slot()["is_processing"]
        until(lambda: not slot()["is_processing"], 10)
        assert shown[-1].startswith(shown[0])
        assert slot()["next_token"][0]["n_decoded"] < 1000
