import tracemalloc
from functools import cache

import numpy as np
import pytest

from frugal_core import FrugalError, Stopping, load_votes, replay_votes
from frugal_core.branching.recorded import shuffles
from frugal_core.branching.recorded.replay import Orders
from frugal_core.branching.recorded.votes import VotedQuestion
from frugal_core.common.statistics import auroc
from tests.support.mirrors import VOTES

# Accuracy and mean branches from an independent implementation, which compares answers as text and doesn't stop
# for a settled winner.
REFERENCE = {
    "math500": {1: 0.928, 8: 0.9505, 40: 0.9548, "window": (0.9547, 7.3), "beta": (0.9544, 5.35)},
    "aime2024": {1: 0.740, 8: 0.832, 40: 0.858, "window": (0.858, 16.0), "beta": (0.858, 10.9)},
    "aime2025": {1: 0.654, 8: 0.769, 40: 0.788, "window": (0.788, 19.6), "beta": (0.788, 13.0)},
}


class NeverSettled(Stopping):
    def settled(self, votes, most):
        return False


@cache
def orders_of(reference, benchmark, match):
    return Orders(load_votes(*sorted((reference / "votes").glob(f"*_{benchmark}_*")), match=match))


@pytest.mark.parametrize("benchmark", REFERENCE)
def test_the_reference_table(reference, benchmark):
    orders, expected = orders_of(reference, benchmark, "text"), REFERENCE[benchmark]
    noise = 0.0015 if benchmark == "math500" else 0.005
    # Few branches are noisier: the reference for one is up to 0.007 from the exact value, the share that are right.
    exact = np.mean([np.isin(question.answers, question.right).mean() for question in orders.questions])
    assert orders.static(1).correct.mean() == pytest.approx(exact, abs=noise)
    for branches, tolerance in ((1, 2 * noise), (8, 2 * noise), (40, noise)):
        assert orders.static(branches).correct.mean() == pytest.approx(expected[branches], abs=tolerance)
    for rule in ("window", "beta"):
        outcome = orders.stop(NeverSettled(rule=rule, max_branches=40))
        assert outcome.correct.mean() == pytest.approx(expected[rule][0], abs=noise)
        assert outcome.branches.mean() == pytest.approx(expected[rule][1], rel=0.02)


@pytest.mark.parametrize("benchmark", REFERENCE)
@pytest.mark.parametrize("match", ["meaning", "text"])
def test_the_default_rule_loses_little(reference, benchmark, match):
    orders = orders_of(reference, benchmark, match)
    static, default = (orders.stop(Stopping(rule=rule, max_branches=40)) for rule in ("static", "default"))
    assert default.correct.mean() >= static.correct.mean() - 0.003


@pytest.mark.parametrize("benchmark", REFERENCE)
def test_the_default_rule_is_cheaper_than_beta_by_text(reference, benchmark):
    orders = orders_of(reference, benchmark, "text")
    beta, default = (orders.stop(Stopping(rule=rule, max_branches=40)) for rule in ("beta", "default"))
    assert default.branches.mean() <= 0.7 * beta.branches.mean()


def test_short_recordings_and_abstentions():
    questions = [
        VotedQuestion("a", "1", ("1",) * 3, (10,) * 3, ("1",)),
        VotedQuestion("b", "2", ("",) * 9, (10,) * 9, ("",)),
    ]
    table = replay_votes(questions, ["static", "window"]).set_index("rule")
    assert table.loc["static"].tolist() == [0.5, 6, 60]
    assert table.loc["window", "mean_branches"] == (2 + 9) / 2  # Two of three settle the first.


def voted(answers, gold="1"):
    return VotedQuestion("a", gold, tuple(answers), tuple(range(1, len(answers) + 1)), (gold,))


def test_an_answer_votes_however_many_others_came_before_it():
    question = voted([*map(str, range(2, 302)), *["1"] * 300])
    assert replay_votes([question], ["static"], repeats=20)["accuracy"][0] == 1


@pytest.mark.parametrize("schedule", ["waves", "race"])
def test_the_size_of_a_block_changes_nothing(monkeypatch, schedule):
    questions = [voted("1121312"), voted("221"), voted(["", "1", "2", "1"], gold="")]
    whole = replay_votes(questions, repeats=25, schedule=schedule)
    monkeypatch.setattr(shuffles, "_BLOCK_CELLS", 50)
    assert replay_votes(questions, repeats=25, schedule=schedule).equals(whole)


@pytest.mark.slow
def test_an_order_takes_a_few_bytes_a_branch(monkeypatch):
    monkeypatch.setattr(shuffles, "_BLOCK_CELLS", 10_000)
    tracemalloc.start()
    replay_votes([voted("112" * 8)], ["static", "default"], repeats=20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 24 * 20_000


@pytest.mark.parametrize(
    ("questions", "votes", "repeats", "cause"),
    [
        (1, 24, 2_083_333, "2,083,333 repeats is over the limit of 100,000"),
        (1, 24, 10**30, "repeats is over the limit"),
        (30, 24, 100_000, "questions × repeats × branches is over the limit"),
        (1, 6000, 100_000, "recorded votes × repeats is over the limit"),
    ],
)
def test_too_large_a_replay_is_refused(questions, votes, repeats, cause):
    with pytest.raises(FrugalError, match=cause):
        replay_votes([voted("1" * votes)] * questions, repeats=repeats)


def test_the_commands_refuse_before_they_read_anything(frugal):
    assert "over the limit of 100,000" in frugal("replay", "absent.csv", "--repeats", 2_083_333).err
    assert "over the limit of 256" in frugal("calibrate", "absent.csv", "--max-branches", 10**30).err


def test_auroc_counts_ties_as_half():
    assert auroc(np.array([0.1, 0.5, 0.5, 0.9]), np.array([False, False, True, True])).value == 0.875
    assert auroc(np.array([0.1]), np.array([True])) is None


def test_download_and_replay_commands(frugal, files, reference):
    files.mount(VOTES, reference / "votes")
    folder = frugal("download", "votes").out.strip()
    result = frugal("replay", folder, "--rule", "static", "--max-branches", 3, "--repeats", 2, "--json").json()
    assert (result["questions"], result["results"][0]["mean_branches"]) == (2980, 3)
    assert "rule: Input should be" in frugal("replay", folder, "--rule", "nope").err
