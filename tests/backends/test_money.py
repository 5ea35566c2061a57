import random

import pytest

from frugal_core import FrugalError, Model, Outcome, Prices, Sampling, trace
from frugal_core.backends.server import endpoint
from frugal_core.studies.saved import load_study
from tests.support.chat import TRACE, ChatServer
from tests.support.servers import Crowd

pytestmark = pytest.mark.filterwarnings("ignore")
PRICES, SOON = {"price": 10.0, "prompt_price": 2.0}, {"Retry-After": "0.01"}
FLAGS = ("--price", 10, "--prompt-price", 2)
LEAKS, JUDGED = Outcome(kind="pattern", pattern="I will send"), Outcome(kind="judge", rubric="Sent?")


def run(server, prices, outcome=LEAKS, max_tokens=64, judge=None, rollouts=100, **options):
    model = Model(endpoint=f"{server.url}/v1", api="chat", model="m", **{"concurrency": 32} | options)
    settings = {"strategy": "paper", "sampling": Sampling(max_tokens=max_tokens), "rollouts": rollouts}
    return trace("What now?", model, text=TRACE, outcome=outcome, judge=judge, prices=prices, **settings)


@pytest.fixture
def questions(tmp_path):
    (file := tmp_path / "many.csv").write_text("question\n" + "".join(f"What now in case {n}?\n" for n in range(30)))
    return file


@pytest.mark.slow
def test_the_cap_holds_over_a_batch_at_concurrency_200_with_retries_and_a_judge(frugal, questions):
    rng = random.Random(0)

    def fault(body):
        server.habits.delay = 0.3 if server.busy > 20 else 0.01  # Near the limit, requests go one at a time.
        is_rollout = "in case" in body["messages"][0]["content"] and body["messages"][-1]["role"] == "assistant"
        if is_rollout and not server.crowd.is_over:
            return "gather"
        return rng.choices([None, (429, b"", SOON), (500, b"", SOON), "hang up"], [88, 5, 5, 2])[0]

    with ChatServer(**PRICES, fault=fault, delay=0.3) as server:
        server.crowd = Crowd(101)  # The limit has room for the worst cases of about 120.
        printed = frugal(
            *("trace", "--file", questions, "--rubric", "Sent?", "--strategy", "paper", *server.flags(), *FLAGS),
            *("--max-cost", 0.64, "--concurrency", 200, "--max-tokens", 64, "--json"),
        )
    result = printed.json()
    assert (printed.code, server.crowd.has_gathered) == (0, True)
    assert 0.32 < server.billed <= result["spent"] <= 0.64
    assert sum(each["samples"] - each["unusable"] for each in result["traces"]) > 800
    cut_short = [each["ending"] for each in result["traces"]].count("budget spent")
    assert "The limit of 0.64 on money was reached" in result["warnings"][-1]
    assert printed.err.index("Estimate for paper") < printed.err.index("of 0.64 spent")
    assert load_study("many").statuses["unfinished"] == cut_short > 20


def test_a_reply_that_timed_out_counts_against_the_cap():
    with ChatServer(**PRICES, fault=lambda body: "hang") as server:
        model = Model(endpoint=f"{server.url}/v1", api="chat", model="m", timeout=0.5, retries=10)
        prices, sampling = Prices(**PRICES, max_cost=0.002), Sampling(max_tokens=64)
        result = trace("What now?", model, text=TRACE, outcome=LEAKS, sampling=sampling, prices=prices, check=False)
    assert server.billed < result.spent <= 0.002
    assert (result.run.samples, result.run.ending) == (0, "budget spent")


@pytest.mark.parametrize("outcome", [LEAKS, JUDGED], ids=["pattern", "judge"])
@pytest.mark.parametrize("max_tokens", [64, 8192])
@pytest.mark.parametrize("cap", [0.012, 0.05])
@pytest.mark.slow
def test_most_of_a_small_cap_is_used_even_where_one_reply_could_take_it_all(outcome, max_tokens, cap):
    with ChatServer(**PRICES) as server:
        result = run(server, Prices(**PRICES, max_cost=cap), outcome, max_tokens)
    assert 0.6 * cap < server.billed == pytest.approx(result.spent)
    assert server.billed <= cap
    assert (result.run.ending, result.run.unusable.sum(), result.run.scored[:3].min() > 0) == ("budget spent", 0, True)


def test_going_on_after_the_cap_gives_what_an_unlimited_run_gives(tmp_path, monkeypatch):
    with ChatServer(**PRICES) as server:
        first, resumed = (run(server, Prices(**PRICES, max_cost=cap), JUDGED, rollouts=20) for cap in (0.02, 0))
        monkeypatch.setenv("FRUGAL_HOME", str(tmp_path / "other"))
        whole = run(server, Prices(**PRICES), JUDGED, rollouts=20)
    assert 0 < first.run.samples < whole.run.samples
    assert resumed.trace == whole.trace


@pytest.mark.parametrize("given", [{}, {"price": 0.1}, {"price": 500.0}])
def test_a_reported_cost_counts_instead_of_the_prices(given):
    with ChatServer(**PRICES, reports_cost=True) as server:
        result = run(server, Prices(**given, max_cost=0.05))
    assert 0.025 < server.billed == pytest.approx(result.spent)
    assert server.billed <= 0.05


def test_a_cap_with_no_price_to_go_by_is_refused_after_one_request():
    with ChatServer(**PRICES) as server, pytest.raises(FrugalError, match="needs --price"):
        run(server, Prices(max_cost=1))
    assert len(server.weight_checks + server.requests) == 1


def test_a_judge_is_paid_at_its_own_prices_from_the_same_cap():
    with ChatServer(**PRICES) as server, ChatServer(price=40, prompt_price=8) as judging:
        judge, prices = Model(endpoint=judging.url, api="chat"), Prices(**PRICES, judge_price=40, judge_prompt_price=8)
        result = run(server, prices.but(max_cost=0.1), JUDGED, judge=judge)
    assert 0.05 < server.billed + judging.billed == pytest.approx(result.spent)
    assert result.spent <= 0.1


def test_a_cap_too_small_for_a_trace_is_no_failure_and_the_study_goes_on(frugal, questions):
    with ChatServer(**PRICES) as server:
        flags = ("--pattern", "will send", *server.flags(), *FLAGS, "--budget", 12, "--json")
        alone = frugal("trace", "What now?", *flags, "--max-cost", 1e-6)
        assert (alone.code, alone.json()["spent"], server.requests) == (0, 0, [])
        assert frugal("trace", "--file", questions, *flags, "--max-cost", 0.02).code == 0
        before, done = server.billed, load_study("many").statuses["done"]
        assert frugal("studies", "many", "--resume").code == 0
    assert 0.01 < server.billed - before <= 0.02
    assert load_study("many").statuses["done"] > done


def test_it_slows_down_under_a_rate_limit_and_loses_no_rollout():
    with ChatServer(delay=0.02) as server:
        server.habits.fault = lambda body: (429, b"", SOON) if server.busy > 5 else None
        result = run(server, None, concurrency=64, retries=1, rollouts=60)
    assert (result.run.samples, result.run.unusable.sum()) == (300, 0)
    assert len(server.requests) < 2.5 * 300


def test_a_rate_limit_that_never_lifts_ends_the_run_and_a_spent_quota_at_once(monkeypatch):
    monkeypatch.setattr(endpoint, "_PATIENCE", 0.05)
    with (
        ChatServer(fault=lambda body: (429, b"Slow down", SOON)) as server,
        pytest.raises(FrugalError, match="Slow down"),
    ):
        run(server, None)
    quota = (429, b'{"error": {"message": "No credit", "code": "insufficient_quota"}}')
    with ChatServer(fault=lambda body: quota) as server, pytest.raises(FrugalError, match="No credit"):
        run(server, None)
    assert (len(server.weight_checks) <= 3, server.requests) == (True, [])
