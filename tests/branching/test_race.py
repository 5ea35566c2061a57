import json
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import Method, Model, Sampling, Solution, Stopping, evaluate, load_votes, replay_votes, solve
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.recorded.schedules import run_votes
from frugal_core.branching.recorded.votes import VotedQuestion
from frugal_core.branching.running_vote import as_if
from frugal_core.branching.stopping import RULES
from frugal_core.branching.voting import Branch, vote
from tests.support.models import Scripted, serving_as
from tests.support.servers import CompletionServer, until


def recorded(answers, tokens):
    branches = tuple(
        Branch("x" * n, "end", n, answer=str(a) if a else None) for a, n in zip(answers, tokens, strict=True)
    )
    return Solution("?", "m", Method(mode="static"), Sampling(), None, branches, vote(branches), "", 0)


def test_a_race_worked_by_hand():
    """Three start. The dissent at 20 needs two more and a spare; the vote is won at 70, with one still running."""
    static = recorded([1, 2, 1, 1, 1, 1, 1, 1], [10, 20, 100, 30, 40, 50, 100, 100])
    raced = as_if(static, Method(schedule="race", rule="lead", max_branches=8, lead=3))
    assert [branch.start for branch in raced.branches] == [0, 0, 0, 20, 20, 20]
    assert (raced.answer, raced.wait, raced.cancelled, raced.tokens) == ("1", 70, 1, 10 + 20 + 70 + 30 + 40 + 50)
    in_waves = as_if(static, Method(rule="lead", max_branches=8))
    assert (in_waves.wait, in_waves.cancelled, in_waves.tokens) == (140, 0, 200)


@pytest.mark.parametrize("schedule", ["waves", "race"])
@given(st.sampled_from(RULES[1:]), st.integers(0, 10**6), st.integers(1, 40))
def test_a_replay_runs_a_vote_as_solve_does(schedule, rule, seed, most):
    rng = np.random.default_rng(seed)
    answers, tokens = rng.choice(5, most, p=[0.1, 0.4, 0.3, 0.1, 0.1]), rng.integers(1, 20_000, most)
    method = Method(rule=rule, schedule=schedule, max_branches=most)
    one = as_if(recorded(answers.tolist(), tokens.tolist()), method)
    many = run_votes(method, answers[None], tokens[None].astype(float), np.array([most]))
    assert [int(one.answer or 0), len(one.branches), one.tokens, one.wait] == [values[0] for values in many]


def test_racing_halves_the_wait_on_aime(frugal, reference):
    files = sorted((reference / "votes").glob("*_aime*"))
    waves, race = (
        frugal("replay", *files, "--rule", "default", "--schedule", schedule, "--json").json()["results"][0]
        for schedule in ("waves", "race")
    )
    assert race["mean_wait"] <= 0.5 * waves["mean_wait"]
    assert race["accuracy"] == pytest.approx(waves["accuracy"], abs=0.001)
    assert waves["mean_tokens"] < race["mean_tokens"] <= 1.15 * waves["mean_tokens"]


def test_static_waits_for_its_longest_branch_and_a_race_needs_lengths(frugal, tmp_path):
    question = VotedQuestion("a", "1", ("1",) * 3, (10, 20, 70), ("1",))
    assert replay_votes([question], [Stopping(rule="static", schedule="race")])["mean_wait"].tolist() == [70]
    (file := tmp_path / "votes.csv").write_text("gold,answer\n1,1\n1,2\n")
    assert "have none" in frugal("replay", file, "--schedule", "race").err
    assert len(load_votes(file)) == 1


def test_a_live_race_hangs_up_on_the_branches_that_it_no_longer_needs():
    replies, lock = iter([1, 2, 1, 1, 1]), threading.Lock()

    def script(prompt, rng):
        with lock:
            return f" The answer is {next(replies)}."

    with CompletionServer(script, delay=0.3) as server:
        server.faults = ["hang"]
        model = Model(endpoint=server.url, model="m", tokenizer="none")
        solution = solve("?", model, method=Method(schedule="race", max_branches=16))
        until(lambda: server.busy == 0, seconds=20)  # Left open, the first would hang for a minute.
    assert (solution.answer, solution.finished, solution.cancelled, solution.status) == ("1", 5, 1, "finished")
    assert (len(server.requests), solution.vote.confidence) == (6, 0.8)


def test_cancelled_branches_are_not_abstentions(tmp_path):
    (file := tmp_path / "quiz.csv").write_text("question,answer\n" + "".join(f"Number {n}?,1\n" for n in range(30)))
    with serving_as(m=Scripted(lambda _, rng: f"The answer is {rng.choice([1, 1, 1, 2])}.")):
        evaluation = evaluate(file, "m", method=Method(schedule="race", max_branches=16))
    assert any(solution.cancelled for solution in evaluation.solutions)
    assert (evaluation.summary()["abstained"], evaluation.summary()["mean_wait"] > 0) == (0, True)


def test_an_exported_evaluation_of_the_first_release_keeps_the_name_of_its_rule(tmp_path):
    (file := tmp_path / "quiz.csv").write_text("question,answer\nOne?,1\n")
    with serving_as(m=Scripted(lambda *_: "The answer is 1.")):
        exported = json.loads(EVALUATION.dumps(evaluate(file, "m")))["content"]
    assert [EVALUATION.parse(version, exported).solutions[0].method.rule for version in (1, 2)] == ["fitted", "default"]
