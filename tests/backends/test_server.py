import math
import random

import pytest

from frugal_core import Budget, FrugalError, Method, Model, Outcome, Sampling, Target, replay, solve, trace
from frugal_core.rollouts.series import Sample, Series
from tests.support.live import TEXT, anchored
from tests.support.models import SMOL, connect, tokenizer
from tests.support.servers import CompletionServer, closed_port, until

KEY = "sk-not-a-real-key-123"
JSON = {"Content-Type": "application/json"}
SOON = {"retry-after-ms": "1"}


@pytest.fixture
def server():
    with CompletionServer() as server:
        yield server


def model(server, **options):
    return Model(**{"endpoint": server.url, "model": "m", "tokenizer": "none", "concurrency": 1} | options)


def several(server, count=3, **options):
    client = connect(model(server, **options), check=False)
    series = Series("branch", client.backend.identity, "Hi", Sampling())
    return [reply for _, reply in sorted(client.draw(Sample(series, number) for number in range(count)))]


def test_a_server_that_ignores_n_gives_every_sample_with_its_own_seed(server):
    server.delay = 0.05
    assert len(several(server, 12, concurrency=3)) == len({request.body["seed"] for request in server.requests}) == 12
    assert server.most_busy <= 3


def test_concurrency_past_100_holds_from_the_first_request(server):
    server.faults = ["hang"] * 300
    client = connect(model(server, concurrency=250))
    with client.task() as task:
        for number in range(300):
            task.submit(Sample(Series("branch", "", "Hi", Sampling()), number))
        until(lambda: server.busy == 250)
    until(lambda: server.busy == 0, 10)
    assert len(server.requests) == 250


def test_half_a_surrogate_pair_can_be_stored(server):
    server.script = lambda *_: "a \ud83d"
    assert several(server, 1)[0].text == "a ?"


def test_retry_after_is_honoured(server):
    server.faults = [(429, b"", {"Retry-After": "2"})]
    assert several(server, 1)[0].finish == "end"
    assert server.requests[1].at - server.requests[0].at >= 2


@pytest.mark.parametrize("fault", [(500, b"oops", SOON), "hang"])
def test_passing_faults_are_retried(server, fault):
    server.faults = [fault]
    assert [completion.finish for completion in several(server, timeout=1)] == ["end"] * 3
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize(
    "body", [b'{"choices": [{"te', b"<html>", b"{}", b'{"choices": []}', b'{"choices": [{"text": null}]}']
)
def test_a_broken_reply_is_asked_for_again_and_then_a_failed_sample(server, body):
    server.faults = [(200, body, JSON), None, (200, body, JSON), (200, body, JSON)]
    assert [completion.finish for completion in several(server, retries=1)] == ["end", "error", "end"]


def test_an_outage_ends_the_run_and_is_not_stored_as_results(server):
    server.script, server.faults = anchored, [(500, b"down", SOON)] * 1000
    with pytest.raises(FrugalError, match="keeps failing"):
        trace("Q?", model(server, retries=0), text=TEXT)
    server.faults = []
    assert trace("Q?", model(server), text=TEXT, budget=Budget(rollouts=20)).run.scored.sum() >= 16


def test_nothing_listening():
    with pytest.raises(FrugalError, match="Connection error"):
        solve("Q?", Model(endpoint=f"http://127.0.0.1:{closed_port()}", model="m", tokenizer="none", retries=0))


def test_the_budget_holds_under_concurrency_and_retries(server):
    server.script, server.faults = anchored, [None, (500, b"", SOON), (429, b"", SOON)] * 10
    result = trace("Q?", model(server, concurrency=8, retries=10), text=TEXT, budget=Budget(rollouts=50))
    assert result.run.samples == len(server.requests) - 20 == 50


def test_extra_fields_are_dropped_for_a_server_that_rejects_them(server):
    server.faults = [(422, b'{"detail": "Unexpected fields: top_k, min_p"}', JSON)]
    assert [completion.finish for completion in several(server)] == ["end"] * 3
    assert ["top_k" in request.body for request in server.requests] == [True, False, False, False]


def test_a_servers_own_penalties_are_switched_off_as_far_as_it_knows_the_switches(server):
    server.refuse = lambda body: "repeat_penalty" in body and "Unrecognized request argument: repeat_penalty"
    several(server, 1)
    assert [request.body["repetition_penalty"] for request in server.requests] == [1, 1]


def counted(prompt):
    return len(prompt if isinstance(prompt, list) else tokenizer().encode(prompt))


def test_a_faithful_server_gets_text_and_raises_no_doubt(server, recwarn):
    server.count = counted
    several(server, tokenizer=SMOL)
    assert ([request.body["prompt"] for request in server.requests[2:]], list(recwarn)) == (["Hi"] * 3, [])


def test_a_server_that_doubles_the_bos_token_gets_token_ids(server):
    server.count = lambda prompt: len(prompt) if isinstance(prompt, list) else counted(prompt) + 1
    several(server, tokenizer=SMOL)
    assert server.requests[-1].body["prompt"] == tokenizer().encode("Hi")


@pytest.mark.parametrize("surplus", [1, 25])
def test_a_server_that_alters_prompts_and_takes_no_ids_is_doubted_or_refused(server, surplus):
    server.count = lambda prompt: counted(prompt) + surplus
    server.refuse = lambda body: isinstance(body["prompt"], list) and "prompt must be a string"
    with pytest.warns(match="BOS") if surplus == 1 else pytest.raises(FrugalError, match="chat template again"):
        several(server, tokenizer=SMOL)
    assert any(request.body["prompt"] == "Hi" for request in server.requests) == (surplus == 1)


def test_ignored_seeds_are_noticed(server):
    server.script = lambda *_: f" {random.random()}"
    with pytest.warns(match="ignores seeds"):
        several(server, tokenizer=SMOL)


@pytest.mark.parametrize(
    ("complaint", "fitted"),
    [
        ("maximum context length is 300 tokens. However, you requested 552 tokens (40 in the messages, 512 in…", 260),
        ("This model's maximum context length is 300 tokens and your request has 40 input tokens", 260),
        ("maximum context length of 300 tokens. You requested 552 tokens: 40 tokens from the input messages", 260),
        ("maximum context length is 300 tokens. Your prompt contains at least 1 input tokens", 150),
        ("max_tokens=512 cannot be greater than max_model_len=260. Please request fewer output tokens.", 260),
        ("The request exceeds the context window.", 256),
    ],
)
def test_the_limit_is_fitted_to_the_context(server, complaint, fitted):
    server.refuse = lambda body: body["max_tokens"] > 260 and complaint
    assert [reply.finish for reply in several(server)] == ["end"] * 3
    assert [request.body["max_tokens"] for request in server.requests[-3:]] == [fitted] * 3


def test_a_rollout_that_filled_the_context_stays_cut_off_under_a_higher_limit(server):
    server.script = lambda *_: " on and on" * 20
    server.refuse = lambda body: "on and on" in body["prompt"] and "context length is 9 tokens; it has 9 input tokens"
    for limit, cause in ((20, "cut off"), (40, "filled the context"), (0, "filled the context")):
        with pytest.warns(match=f"{cause} 100%"):
            result = trace("Q?", model(server), text=TEXT, rollouts=2, sampling=Sampling(max_tokens=limit))
        assert result.run.unusable.sum() == result.run.samples > 0


def test_an_identical_batch_gives_a_warning(server):
    server.script = lambda *_: " word" * 40
    with pytest.warns(UserWarning, match="identical"):
        solve("Q?", model(server), method=Method(mode="static"), check=False)


def test_signals_come_from_prompt_logprobs_or_are_unavailable(server):
    with pytest.raises(FrugalError, match="signals are unavailable"):
        solve("Q?", model(server, timeout=9), method=Method(mode="prefill"))
    top = {"a": math.log(0.5), "b": math.log(0.25)}
    server.extra = {
        "logprobs": {
            "tokens": ["<s>", "Q:", " two", " cats", "!"],
            "token_logprobs": [None, -1, -2, -3, -4],
            "top_logprobs": [None, *[top] * 4],
        }
    }
    [reading] = model(server).open().read("Q: two cats", 3, 6).result()
    assert (reading.text, reading.kl, reading.confidence, reading.entropy) == (
        " two",
        2,
        0.5,
        pytest.approx(1.5 * math.log(2)),
    )


def test_the_key_goes_to_its_own_endpoint_and_nowhere_else(server, frugal, monkeypatch, tmp_path):
    for name, value in {
        "FRUGAL_ENDPOINT": server.url,
        "FRUGAL_API_KEY": KEY,
        "OPENAI_API_KEY": "other",
        "OPENAI_ORG_ID": "other",
    }.items():
        monkeypatch.setenv(name, value)
    server.script, server.faults = anchored, [None, (500, f"bad key {KEY}".encode())]
    (file := tmp_path / "trace.txt").write_text(TEXT)
    options = [
        "--model",
        "m",
        "--tokenizer",
        "none",
        "--retries",
        0,
        "--budget",
        10,
        "--text",
        file,
        "--export",
        tmp_path / "out",
    ]
    result = frugal("trace", "Q?", *options)
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    written = (
        b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
        + (result.out + result.err).encode()
    )
    assert b"bad key [key]" in written
    assert KEY.encode() not in written

    with CompletionServer() as elsewhere:
        server.faults = [(307, b"", {"Location": f"{elsewhere.url}/completions"})]
        with pytest.raises(FrugalError):
            several(server, 1)
        several(elsewhere, 1)
        [request] = elsewhere.requests
    assert "Authorization" not in request.headers
    assert "other" not in request.headers.values()


@pytest.mark.parametrize("url", [f"http://me:{KEY}@127.0.0.1/v1", f"http://127.0.0.1/v1?key={KEY}"])
def test_a_key_in_the_url_is_refused_without_being_repeated(frugal, url):
    error = frugal("solve", "Q?", "--endpoint", url).err
    assert "FRUGAL_API_KEY" in error
    assert KEY not in error


@pytest.mark.slow
def test_a_real_llama_server(llama):
    with llama() as url:
        served, short = Model(endpoint=url, tokenizer=SMOL), Sampling(max_tokens=16)
        solution = solve(
            "Name a colour.", served, method=Method(mode="static", max_branches=6, weighted=True), sampling=short
        )
        assert len({branch.text for branch in solution.branches}) > 1  # Six samples from four slots.
        assert all(0 < branch.tokens <= 16 and branch.logprob < 0 for branch in solution.branches)
        with pytest.raises(FrugalError, match="signals are unavailable"):
            solve("Name a colour.", served, method=Method(mode="prefill"))

        text, five = "First we take 2. Then we add 3 to it. The answer is 5.", Outcome(kind="pattern", pattern="5")
        result = trace("What is 2 + 3?", served, text=text, outcome=five, sampling=short, rollouts=8)
    assert result.run.successes.sum() > 0
    assert replay(result.trace, "bayes", target=Target(kind="shift")).decisions == result.run.decisions
