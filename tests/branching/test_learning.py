"""Settings and probes learnt from evaluations, and evaluations set against each other."""

import json
import shlex

import numpy as np
import pytest
from pydantic import ValidationError

from frugal_core import (
    FrugalError,
    Method,
    Sampling,
    compare_evaluations,
    evaluate,
    fit_probe,
    solve,
)
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.probes import held_out_scores
from frugal_core.branching.problem_types import classify
from frugal_core.common.paths import SHIPPED
from frugal_core.common.statistics import auroc, paired_shares
from tests.support.apps import use_model
from tests.support.models import Scripted, plain_logits, serving_as, tiny_engine

pytestmark = pytest.mark.filterwarnings("ignore")


def by_subject(prompt, rng):
    return f"The answer is {1 if 'Easy' in prompt else rng.choice([1, 1, 1, 2, 3])}."


@pytest.fixture
def quiz(tmp_path):
    rows = [f"{kind} {n}?,1,{kind} sums,{n % 2 + 1}" for kind in ("Easy", "Hard") for n in range(30)]
    (file := tmp_path / "quiz.csv").write_text("\n".join(["question,answer,Subject,Level", *rows]))
    return file


def test_settings_are_learnt_for_each_type_and_then_used(frugal, quiz, tmp_path, monkeypatch):
    use_model(monkeypatch, Scripted(by_subject))
    static = frugal(
        "eval", quiz, "--mode", "static", "--max-branches", 16, "--export", tmp_path / "e.json", "--json"
    ).json()
    assert [(row["group"], row["questions"]) for row in static["by"]["level"]] == [("1", 30), ("2", 30)]
    learnt = frugal("calibrate", tmp_path / "e.json", "--loss", 4, "--by-type", "--json").json()
    assert "easy sums: rule=default caution=2" in learnt["settings"]["by_type"]
    assert (learnt["held_out"]["loss"] < 0.02, learnt["held_out"]["token_share"] < 0.5) == (True, True)
    easy, hard = frugal("eval", quiz, *shlex.split(learnt["flags"]), "--json").json()["by"]["type"]
    assert (easy["mean_branches"], easy["accuracy"], hard["mean_branches"] > 4) == (2, 1, True)


def test_without_a_column_the_words_give_the_type():
    method = Method(by_type="Geometry: rule=static max-branches=5")
    with serving_as(m=Scripted(lambda *_: "The answer is 1.")):
        assert [len(solve(q, "m", method=method).branches) for q in ("A triangle's area?", "How many pies?")] == [5, 3]
    for wrong in ("geometry", "geometry: caution=99", "geometry: shots=2"):
        with pytest.raises(ValidationError):
            Method(by_type=wrong)


def test_the_words_beat_guessing_the_commonest_subject(reference):
    rows = [json.loads(line) for line in (reference / "questions/math500.jsonl").read_bytes().splitlines()]
    assert np.mean([classify(row["problem"]) == row["subject"].casefold() for row in rows]) > 0.5


def test_a_probe_finds_a_planted_direction_and_nothing_in_noise():
    rng, names = np.random.default_rng(0), [str(n) for n in range(300)]
    states, noise = rng.normal(size=(300, 200)), rng.random(300)
    planted = states[:, :20].sum(1)
    assert auroc(held_out_scores(states, planted, names), planted > 0).low > 0.7
    chance = auroc(held_out_scores(states, noise, names), noise > 0.5)
    assert chance.low < 0.5 < chance.high


def test_the_state_is_what_the_next_token_is_predicted_from():
    engine = tiny_engine()
    state, head = np.array(engine.state("Why not?").result()), engine.model.lm_head.weight.detach().cpu().numpy()
    assert np.allclose(head @ state, plain_logits(engine, engine.encode("Why not?")[0])[-1].cpu(), atol=1e-3)


def test_a_probe_is_fitted_from_an_evaluation_and_then_sets_the_difficulty(frugal, monkeypatch):
    engine, file = use_model(monkeypatch, tiny_engine(window=512)), SHIPPED / "evaluation.json.gz"
    assert "not by tiny" in frugal("probe", file).err
    engine.name = EVALUATION.read(file).solutions[0].model
    fitted = frugal("probe", file, "--json").json()
    assert {row["predictor"] for row in fitted["predictors"]} > {"probe", "question length", "entropy"}
    solution = solve("Why?", method=Method(mode="prefill", probe=fitted["probe"]), sampling=Sampling(max_tokens=2))
    assert solution.difficulty == solution.signals.probe
    assert "no probe" in frugal("solve", "Why?", "--mode", "prefill", "--probe", "../x").err
    use_model(monkeypatch, server := Scripted(None))
    server.name = engine.name
    with pytest.raises(FrugalError, match="on this machine"):
        fit_probe(EVALUATION.read(file))


def test_evaluations_are_paired_on_the_questions_that_they_share(frugal, quiz, tmp_path):
    with serving_as(m=Scripted(by_subject)):
        one = evaluate(quiz, "m", method=Method(mode="static", max_branches=1))
        many = evaluate(quiz, "m", method=Method(max_branches=16), limit=55)
    first, second = compare_evaluations({"one": one, "many": many}).to_dict("records")
    assert (first["questions"], second["gain"]) == (55, pytest.approx(second["accuracy"] - first["accuracy"]))
    assert second["gain_low"] < second["gain"] < second["gain_high"]
    ids = [run["id"] for run in frugal("runs", "--json").json()["runs"]]
    assert "On 55 shared questions" in frugal("evaluations", *ids, "--by", "level").out
    assert "no question in common" in frugal("evaluations", ids[0], SHIPPED / "evaluation.json.gz").err
    assert "no column called" in frugal("evaluations", ids[0], "--by", "colour").err


@pytest.mark.parametrize(("gained", "lost"), [(0.02, 0), (0.1, 0.1), (0.3, 0.05)])
def test_paired_intervals_cover(gained, lost):
    draws = np.random.default_rng(0).random((500, 40))
    intervals = [paired_shares(row > 1 - lost, row < gained) for row in draws]
    assert np.mean([each.low <= gained - lost <= each.high for each in intervals]) >= 0.93
