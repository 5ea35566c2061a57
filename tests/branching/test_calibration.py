"""The limit that `calibrate` is given holds. The votes here are simulated, unless a test reads the published ones."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

from frugal_core import FrugalError, Stopping, calibrate, load_votes
from frugal_core.branching.recorded.calibration import savings_curve
from frugal_core.branching.recorded.ladder import Ladder, worst_change
from frugal_core.branching.recorded.replay import Orders
from frugal_core.common.statistics import upper_bound
from tests.support.votes import among_four, voted, with_rare_ties


def unanimous(count, branches=16, type=""):
    return [voted(f"{type} {n}", "A" * branches, type=type) for n in range(count)]


def written(path, questions, gold=True):
    rows = (
        {"question": each.title, "subject": each.type, "all_answers": [*zip(each.answers, each.tokens, strict=True)]}
        | ({"gold": each.gold} if gold else {})
        for each in questions
    )
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize("count", [30, 500])
@pytest.mark.parametrize(("usual", "rare", "chance"), [(0, 1, 0.01), (0, 1, 0.1), (0.02, 1, 0.1), (0, 0.3, 0.2)])
def test_the_bound_covers_values_that_are_rarely_seen(count, usual, rare, chance):
    means = np.where(np.random.default_rng(0).random((2000, count)) < chance, rare, usual).mean(1)
    truth = usual + chance * (rare - usual)
    assert np.mean([upper_bound(mean, count, 1, 0.95) >= truth for mean in means]) >= 0.945


@pytest.mark.parametrize("schedule", ["waves", "race"])
def test_no_question_changes_more_often_than_the_closest_call(schedule):
    orders = Orders(among_four(40, np.random.default_rng(0), spread=2, branches=12), 12, repeats=300)
    for caution in range(1, 6):
        stopping = Stopping(caution=caution, max_branches=12, schedule=schedule)
        assert orders.stop(stopping).changed.max() <= worst_change(stopping)


@pytest.mark.slow
@pytest.mark.parametrize("simulate", [among_four, lambda count, rng: with_rare_ties(count, rng, 0.03)], ids=range(2))
def test_the_limit_holds_on_new_questions(simulate):
    rng = np.random.default_rng(0)
    fresh, ladders = Orders(simulate(4000, rng), 16), [Ladder(simulate(30, rng), 16) for _ in range(40)]
    for limit in (0.003, 0.01):
        on_fresh = [fresh.stop(ladder.choose(limit).method) for ladder in ladders]
        assert np.mean([each.changed.mean() <= limit for each in on_fresh]) >= 0.95
        assert max(each.branches.mean() for each in on_fresh) < 12


def test_the_limit_holds_on_math500_with_under_five_branches(reference):
    votes = load_votes(reference / "votes/analysis_math500_gpt-oss-20b.jsonl")
    log, rest = (
        [replace(each, answers=each.answers[part], tokens=each.tokens[part]) for each in votes]
        for part in (slice(16), slice(16, None))
    )
    fresh = Orders(rest, 16).stop(calibrate(log, 0.3).method)
    assert (fresh.changed.mean() <= 0.003, fresh.branches.mean() <= 5) == (True, True)


def test_the_figures_are_those_of_the_flags_and_need_no_gold(frugal, tmp_path):
    questions = among_four(40, np.random.default_rng(0), branches=12)
    graded, bare = written(tmp_path / "a.jsonl", questions), written(tmp_path / "b.jsonl", questions, gold=False)
    result, without = (frugal("calibrate", file, "--loss", 2, "--json").json() for file in (graded, bare))
    same = ("flags", "changed", "bound", "mean_branches", "token_share", "mean_wait")
    assert [without[name] for name in same] == [result[name] for name in same]
    assert (without["accuracy"], without["loss"]) == (None, None)
    assert result["loss"] <= result["changed"] < result["bound"] <= 0.02

    flags, (full, waves, race) = shlex.split(result["flags"]), result["votes"]
    for shown, more in ((result, ()), (waves, ()), (race, ("--schedule", "race"))):
        [replayed] = frugal("replay", graded, *flags, *more, "--json").json()["results"]
        names = ("accuracy", "changed", "mean_branches", "mean_wait")
        assert [shown[name] for name in names] == [replayed[name] for name in names]
    assert result["token_share"] == waves["mean_tokens"] / full["mean_tokens"] < 0.7


def test_a_small_log_gets_the_full_vote_and_the_number_that_would_do(frugal, tmp_path):
    printed = frugal("calibrate", written(tmp_path / "log.jsonl", unanimous(12))).out
    assert "12 questions is too small to support any saving within a limit of 0.3 points. About 30" in printed
    assert "--rule static --max-branches 16" in printed
    needed = calibrate(unanimous(30)).questions_needed
    assert calibrate(unanimous(needed)).mean_branches < calibrate(unanimous(30)).mean_branches


def test_agreement_on_a_few_questions_never_buys_a_single_sample():
    assert calibrate(unanimous(100), 1).mean_branches == 3
    assert calibrate(unanimous(400), 1).mean_branches == 1
    assert (calibrate(unanimous(40), 0).method.rule, calibrate(unanimous(40), 0).questions_needed) == ("static", None)


def test_a_question_counts_once_however_many_files_have_it(tmp_path):
    file = written(tmp_path / "log.jsonl", unanimous(40))
    once, often = (calibrate(load_votes(*[file] * copies), 1) for copies in (1, 8))
    assert (often.method, often.bound, often.distinct_questions) == (once.method, once.bound, 40)


def test_the_full_vote_is_no_larger_than_the_log_has_tried():
    assert calibrate([*unanimous(40, 8), voted("long", "A" * 40), voted("short", "A")]).method.max_branches == 8
    with pytest.raises(FrugalError, match="at least two branches"):
        calibrate(unanimous(40, 1))
    with pytest.raises(FrugalError, match="gives an answer"):
        calibrate([voted(n, [""] * 8) for n in range(40)])


def test_settings_by_type_save_more_within_the_same_limit(frugal, tmp_path):
    hard = among_four(100, np.random.default_rng(0), branches=8, type="hard")
    file = written(tmp_path / "log.jsonl", [*unanimous(300, 8, "easy"), *hard])
    one, typed = (frugal("calibrate", file, "--loss", 2, *more, "--json").json() for more in ((), ["--by-type"]))
    assert (typed["mean_branches"] < one["mean_branches"], typed["changed"] < typed["bound"] <= 0.02) == (True, True)
    [replayed] = frugal("replay", file, *shlex.split(typed["flags"]), "--json").json()["results"]
    assert replayed["mean_branches"] == typed["mean_branches"]
    names = {"question": "?", "question_type": "Easy", "ask": lambda _: "A"}
    exec(typed["code"], names)
    assert len(names["answers"]) == 1


def test_types_that_mean_nothing_change_nothing():
    questions = among_four(120, np.random.default_rng(0), branches=8)
    ladder = Ladder([replace(each, type=str(n % 6)) for n, each in enumerate(questions)])
    assert [ladder.choose(limit, by_type=True).method.by_type for limit in (0.003, 0.01)] == ["", ""]


def test_a_looser_limit_never_saves_less():
    curve = savings_curve(Ladder(among_four(40, np.random.default_rng(0), branches=8)), 0.3)
    assert (curve["branches_saved"].is_monotonic_increasing, curve["setting"].nunique() > 1) == (True, True)
