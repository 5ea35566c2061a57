"""Intervals hold on few rollouts, and on rollouts that all agree. The data here are simulated."""

import json

import numpy as np
import pytest
from scipy.stats import binom

from frugal_core import Target, replay, transplant
from frugal_core.anchors.labels import shown_intervals
from frugal_core.common.statistics import difference, rate_of
from frugal_core.followups.batches import EditBatch, EditRow
from frugal_core.followups.sequences import running_difference
from frugal_core.reporting.tables import checkpoint_table
from tests.support.apps import use_model
from tests.support.live import live
from tests.support.models import Scripted, serving_as
from tests.support.studies import STEPS, planning_model

RATES = np.linspace(0.005, 0.995, 199)[:, None]


def outcomes(successes, count):
    return [1] * successes + [0] * (count - successes)


def chances(count):
    """Of each number of successes, at each true rate."""
    return binom.pmf(np.arange(count + 1), count, RATES)


@pytest.mark.parametrize("count", [1, 2, 5, 10, 100])
def test_the_interval_of_a_rate_holds_whatever_the_rate(count):
    low, high = shown_intervals(np.arange(count + 1), np.full(count + 1, count), 0.95)
    assert (chances(count) * ((low <= RATES) & (high >= RATES))).sum(1).min() >= 0.95
    _, low, high = np.array([rate_of(outcomes(k, count)) for k in range(count + 1)]).T
    assert (chances(count) * ((low <= RATES) & (high >= RATES))).sum(1).min() >= 0.92


@pytest.mark.parametrize(("before", "after"), [(1, 1), (1, 100), (2, 100), (3, 40), (5, 5), (5, 100), (8, 8), (40, 40)])
def test_without_an_effect_a_link_or_an_alternative_is_seldom_clear(before, after):
    intervals = [
        [difference(outcomes(a, before), outcomes(b, after)) for b in range(after + 1)] for a in range(before + 1)
    ]
    _, low, high = np.moveaxis(intervals, 2, 0)
    assert np.einsum("ra,ab,rb->r", chances(before), (low > 0) | (high < 0), chances(after)).max() <= 0.06


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("strategy", ["paper", "sparse", "hybrid", "adaptive", "bisect", "bayes"])
def test_one_rollout_leaves_a_wide_interval_in_a_run_and_in_a_transplant(strategy):
    with serving_as(main=(model := Scripted(lambda *_: " The answer is 7."))):
        traced = live(model, strategy, cap=1)
        moved = transplant(traced, "Another?")
    checkpoints = checkpoint_table(traced.trace, traced.run, 0)
    shares = replay(traced.trace, "paper", target=Target(kind="answers")).estimate.shares
    for each in (traced.run.estimate, moved.own, moved.other, checkpoints, shares):
        assert (np.subtract(each.high, each.low) > (0.05 if strategy == "bayes" else 0.9)).all()


def edits(intervals):
    rows = [EditRow(str(n), f"Q{n}?", "delete", *each, 16, {"edit": "delete"}) for n, each in enumerate(intervals)]
    return EditBatch("edits", tuple(rows)).groups("edit").iloc[0]


def test_edits_that_agree_are_no_surer_than_their_rollouts():
    one, many = (edits([running_difference([0] * count, [1] * count)] * 3) for count in (1, 100))
    assert (one["effect"], one["low"] < 0.1, 0.9 < many["low"] < 1) == (1, True, True)


@pytest.mark.parametrize(("problems", "rollouts", "rate"), [(2, 1, 0.5), (3, 1, 0.5), (2, 8, 0.5), (5, 8, 0.9)])
def test_the_interval_of_a_group_of_edits_without_an_effect_holds_zero(problems, rollouts, rate):
    studies = (np.random.default_rng(0).random((100, problems, 2, rollouts)) < rate).astype(int).tolist()
    groups = [edits([running_difference(*arms) for arms in study]) for study in studies]
    assert np.mean([group["low"] < 0 < group["high"] for group in groups]) >= 0.9


@pytest.mark.filterwarnings("ignore")
def test_an_edit_under_two_conditions_counts_under_each_and_a_cued_question_is_no_other_problem(
    frugal, monkeypatch, tmp_path
):
    use_model(monkeypatch, planning_model())
    edit = {"trace": f"{STEPS.format('add')} So 7.", "chunk": 1, "delete": "yes"}
    listed = [("Riddle?", "first"), ("Riddle?", "second"), ("Riddle? A hint.", "third")]
    rows = [edit | {"question": question, "set": name} for question, name in listed]
    (file := tmp_path / "edits.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert frugal("whatif", "--file", file, "--rollouts", 8).code == 0
    by_set, [pooled] = (frugal("findings", "edits", "--by", by, "--json").json()["groups"] for by in ("set", "edit"))
    assert {group["name"]: group["edits"] for group in by_set} == {"first": 1, "second": 1, "third": 1}
    assert (pooled["edits"], pooled["problems"]) == (2, 1)
