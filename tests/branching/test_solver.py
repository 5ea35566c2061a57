import itertools
import json
import uuid

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import FrugalError, Method, Sampling, Solution
from frugal_core.backends.protocol import Completion
from frugal_core.branching.running_vote import as_if
from frugal_core.branching.signals import reference_questions
from frugal_core.branching.solver import Solver
from frugal_core.branching.stopping import RULES
from frugal_core.branching.tally import tally
from frugal_core.branching.voting import Branch, vote
from frugal_core.common.paths import APP
from frugal_core.traces.question import Question
from tests.support.models import SMOL, Scripted, client_of, tiny_engine


def solve(script, question="?", watch=None, max_tokens=0, **method):
    """With a model of its own, so that no stored branch is reused."""
    model = Scripted(script)
    model.identity = uuid.uuid4().hex
    return Solver(Method(**method), Sampling(max_tokens=max_tokens)).solve(
        Question(question, "4"), client_of(model), watch
    )


def branches(*answers):
    return [Branch("", "end", 5, -1.0 / (n + 1), answer) for n, answer in enumerate(answers)]


def test_equivalent_answers_vote_together_and_abstentions_count_against_confidence():
    result = vote(branches("7", "0.5", "1/2", r"\frac12", None))
    assert (result.answer, result.confidence, result.tied) == ("0.5", 0.6, False)


def test_ties_go_to_the_first_answer_unless_weighted():
    assert (vote(branches("2", "1")).answer, vote(branches("2", "1")).tied) == ("2", True)
    assert vote(branches("2", "1"), weighted=True).answer == "1"


@pytest.mark.parametrize(("difficulty", "bought"), [(0.29, 1), (0.3, 3), (0.5, 4), (0.7, 5), (0.71, 8)])
def test_allocation(difficulty, bought):
    assert Method().allocate(difficulty) == bought


@pytest.mark.parametrize(
    ("rule", "waves"),
    [("static", [16]), ("beta", [4]), ("window", [5]), ("lead", [3]), ("default", [3])],
)
def test_a_unanimous_vote_takes_one_wave(rule, waves):
    seen = []
    assert solve(lambda *_: "The answer is 4.", watch=seen.append, rule=rule, max_branches=16).correct
    assert [*{len(solution.branches) for solution in seen}] == waves


@pytest.mark.parametrize("rule", RULES)
@given(st.integers(0, 10**6))
def test_a_live_run_stops_where_a_replay_does(rule, seed):
    def script(prompt, rng):
        return "Hm. " * rng.randrange(1, 30) + rng.choice(
            ["The answer is 1.", "The answer is 1.", "The answer is 2.", "So 3.", "Pass."]
        )

    everything = solve(script, f"Question {seed}", mode="static", max_branches=12)
    live = solve(script, f"Question {seed}", rule=rule, max_branches=12)
    votes = tally(np.array([everything.vote.codes(12)]))
    stops = live.method.satisfied(votes) | live.method.settled(votes, 12) | (votes.drawn == 12)
    assert [b.text for b in live.branches] == [b.text for b in everything.branches[: stops.argmax()]]
    assert live.branches == as_if(everything, live.method).branches


def test_cut_off_and_failed_branches_abstain_visibly():
    replies = itertools.cycle([Completion("So far 3 and", 4, "length"), Completion("HTTP 500", 0, "error")])
    solution = solve(lambda *_: next(replies), mode="static", max_branches=2, max_tokens=4)
    assert (solution.answer, {branch.rule for branch in solution.branches}) == (None, {"cut off", "failed"})
    assert Solution.parse(json.loads(json.dumps(solution.dump()))) == solution


def test_prefill_needs_signals():
    with pytest.raises(FrugalError, match="signals are unavailable"):
        solve(lambda *_: "4", mode="prefill")


def test_signals_cover_only_the_question_and_are_calibrated_once(monkeypatch):
    engine, reads = tiny_engine(window=1024), []
    read = engine.read
    monkeypatch.setattr(engine, "read", lambda *prompt: reads.append(prompt) or read(*prompt))
    prefill, client = Solver(Method(mode="prefill", shots=2), Sampling(max_tokens=2)), client_of(engine)
    prefill.calibrated(client).solve(Question("One question"), client)
    solution = prefill.calibrated(client).solve(Question("step by step"), client)  # Also in the instruction.
    assert len(reads) == len(reference_questions()) + 2
    assert "".join(token.text for token in solution.signals.tokens) == "step by step"
    assert reads[-1][0][reads[-1][2] :].startswith("\n\nThink")
    assert len(solution.branches) == solution.method.allocate(solution.difficulty)


@pytest.mark.slow
def test_solve_eval_and_replay_commands_on_a_real_model(frugal, tmp_path):
    options = ["--model", SMOL, "--mode", "static", "--max-branches", 2, "--max-tokens", 8, "--json"]
    assert len(frugal("solve", "What is 2 + 2?", *options).json()["branches"]) == 2
    export = tmp_path / "votes.json"
    summary = frugal("eval", APP / "data/questions.jsonl", "--limit", 2, "--export", export, *options).json()
    assert (summary["questions"], summary["mean_branches"]) == (2, 2)
    assert (
        frugal("replay", export, "--rule", "static", "--json").json()["results"][0]["mean_tokens"]
        == summary["mean_tokens"]
    )
