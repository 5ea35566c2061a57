"""A reply gets the room that it needs, unless the user sets a limit."""

import json
import re

import pytest

from frugal_core import Budget, Method, Model, Prices, Sampling, solve, trace, whatif
from frugal_core.backends.protocol import MOST_TOKENS
from frugal_core.rollouts.stretches import only_repeats
from tests.support.cases import FILES
from tests.support.chat import ChatServer
from tests.support.live import TEXT, live
from tests.support.models import Scripted
from tests.support.servers import CompletionServer

pytestmark = pytest.mark.filterwarnings("ignore")


def at_length(words, prompt):
    """The rest of a right reply of so many words."""
    return "".join(f" w{number}" for number in range(len(re.findall(r" w\d+", prompt)), words)) + ". The answer is 7."


def sometimes_long(prompt, rng):
    return at_length(1500, prompt) if " w0" in prompt or rng.random() < 0.3 else " The answer is 7."


def model(server, **options):
    return Model(endpoint=server.url, model="m", tokenizer="none", **options)


@pytest.fixture
def quiz(tmp_path):
    rows = "".join(f"Question {number} of {600 if number < 3 else 9} words?,7\n" for number in range(10))
    (file := tmp_path / "quiz.csv").write_text("question,answer\n" + rows)
    return file


def as_long_as_asked(prompt, rng):
    return at_length(600 if "600 words" in prompt else 9, prompt)


def test_a_model_that_is_always_right_scores_100_however_long_its_answers(frugal, quiz):
    with CompletionServer(as_long_as_asked) as server:
        printed = frugal("eval", quiz, *server.flags(), "--json").json()
    assert (printed["accuracy"], printed["cut_off"], printed["abstained"]) == (1, 0, 0)


def test_an_accuracy_says_how_many_replies_the_users_limit_cut_off(frugal, quiz):
    with CompletionServer(as_long_as_asked) as server:
        command = ("eval", quiz, *server.flags(), "--max-branches", 2, "--mode", "static", "--max-tokens", 100)
        printed = frugal(*command, "--json").json()
        assert (printed["accuracy"], printed["cut_off"]) == (0.7, 6)
        assert "The limit on tokens cut off 6 of 20 replies." in frugal(*command).out


@pytest.mark.parametrize("limits", [(0, 512, 100, 2000), (100, 2000, 512, 0), (512, 0, 1000)])
def test_limits_give_the_same_in_any_order_and_no_token_is_bought_twice(limits):
    backend = Scripted(sometimes_long)
    runs = {limit: live(backend, "paper", cap=4, max_tokens=limit) for limit in limits}
    long = sum(tokens > 1000 for chunk in runs[0].trace.chunks for tokens in chunk.tokens)
    assert long > 5
    for limit, result in runs.items():
        assert result.run.unusable.sum() == (long if 0 < limit < 1500 else 0)
    assert sum(result.generated_tokens for result in runs.values()) == runs[0].run.tokens


def test_a_reply_that_only_repeats_itself_is_ended_and_left_out():
    backend = Scripted(lambda *_: " So we add the two numbers once more." * 5000)
    result = live(backend, "paper", cap=1, max_tokens=0)
    assert {problem for chunk in result.trace.chunks for problem in chunk.problems} == {"repeated itself"}
    assert result.generated_tokens == 512 * 10


@pytest.mark.parametrize(
    ("text", "repeats"),
    [
        ("Well. " + "".join(f"For n = {n}, the sum is not a square. " for n in range(200)), False),
        ("".join(f"line_{n} = line_{n - 1} + 1\n" for n in range(60)) * 2, False),
        ("The result is 0." + "3" * 200, False),
        ("Well. " + "".join(f"Step {n} is to check it. " for n in range(12)) * 6, True),
        ("\n" * 900, True),
    ],
)
def test_enumerating_and_copying_are_not_repetition(text, repeats):
    assert only_repeats(text) == repeats


def test_a_reply_goes_on_until_it_fills_the_context():
    def refuse(body):
        words = len(body["prompt"].split())
        return words + body["max_tokens"] > 1400 and f"maximum context length is 1400 tokens; {words} input tokens"

    with CompletionServer(lambda prompt, _: at_length(10**4, prompt)) as server:
        server.refuse = refuse
        [branch] = solve("Q?", model(server), method=Method(max_branches=1)).branches
    assert (branch.rule, 1350 < branch.tokens < 1400) == ("filled the context", True)


@pytest.mark.parametrize(
    ("complaint", "limit"),
    [
        (None, MOST_TOKENS),
        ("max_tokens is too large: 131072. This model supports at most 16384 completion tokens.", 16384),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 16000]", 16000),
        ("No.", 16384),
    ],
)
def test_a_chat_server_that_continues_nothing_gets_the_room_from_the_start(complaint, limit):
    def fault(body):
        return (400, complaint.encode()) if complaint and body["max_tokens"] > limit else None

    with ChatServer("new turn", lambda *_: at_length(7000, ""), fault=fault) as server:
        solution = solve("Q?", model(server, api="chat"), method=Method(max_branches=1))
    assert (solution.answer, solution.tokens > 8192, server.requests[-1].body["max_tokens"]) == ("7", True, limit)


@pytest.mark.parametrize("tokens", [3000, 20_000])
def test_a_budget_of_tokens_holds_without_a_limit_also_on_stored_rollouts(tokens):
    backend = Scripted(sometimes_long)
    first = live(backend, "paper", Budget(tokens=tokens), cap=8, max_tokens=0)
    assert tokens - 1600 < first.generated_tokens == first.run.tokens <= tokens
    live(backend, "paper", cap=8, max_tokens=0)
    assert live(backend, "paper", Budget(tokens=tokens), cap=8, max_tokens=0).run.tokens == first.run.tokens


def test_a_what_if_keeps_to_its_budget_of_tokens():
    with CompletionServer(sometimes_long) as server:
        traced = trace("Q?", model(server), text=TEXT, budget=Budget(rollouts=1))
        result = whatif(traced, 2, delete=True, budget=Budget(tokens=9000))
    assert 4000 < sum(rollout.tokens for rollout in result.unchanged + result.changed) <= 9000


def test_a_limit_on_money_holds_while_replies_go_on():
    billed = []

    def script(prompt, rng):
        billed.append(len(prompt.split()))
        return at_length(3000, prompt)

    with CompletionServer(script) as server:
        server.count = lambda prompt: len(prompt.split())
        result = trace("Q?", model(server), text=TEXT, prices=Prices(price=10, prompt_price=1, max_cost=0.2))
    assert (result.status == "money spent", 0.15 < result.spent <= 0.2, max(billed) > 512) == (True, True, True)


def test_the_estimate_counts_the_prompts_that_are_sent_again(frugal, tmp_path):
    (text := tmp_path / "trace.txt").write_text("".join(f"This is step number {n} of the work. " for n in range(200)))
    with CompletionServer() as server:
        command = ("trace", "Q?", "--text", text, *server.flags(), "--prompt-price", 1, "--dry-run", "--json")
        free, limited = (frugal(*command, "--max-tokens", limit).json()["estimate"][1] for limit in (0, 4000))
    assert (free["tokens"] == limited["tokens"], free["money"] > 1.5 * limited["money"]) == (True, True)
    assert server.requests == server.checks == []


def test_thinking_that_was_cut_off_does_not_vote_when_it_comes_as_content():
    choices = json.loads((FILES / "server-cut-off-as-content.json").read_text())
    for first in range(len(choices)):  # Whether or not the server has yet been seen to set its thinking apart.
        waiting = choices[first:] + choices[:first]
        with ChatServer(fault=lambda _, w=waiting: (200, json.dumps({"choices": [w.pop(0)]}).encode())) as server:
            solution = solve(
                "How many jars?",
                model(server, api="chat", concurrency=1),
                method=Method(mode="static", max_branches=3),
                sampling=Sampling(max_tokens=100),
                check=False,
            )
        assert sorted(branch.answer or "" for branch in solution.branches) == ["", "", "18"]
