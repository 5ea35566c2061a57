"""Findings on **simulated** studies whose true effects are known. `benchmarks.findings_coverage` runs far more."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_studies import NO_DIFFERENCE, PLANTED, Case, true_effects
from frugal_core import FrugalError, findings
from frugal_core.analysis import steps
from frugal_core.analysis.walks import Walks
from frugal_core.reporting.findings_sentences import direction_sentence, findings_sentence, more_sentence

PAIR = ("a", "b")


def by_name(found):
    return {group.name: group for group in found.groups}


def test_the_walks_agree_with_a_sum_over_every_path():
    rng = np.random.default_rng(0)
    successes, scored, places = np.array([3, 0, 9, 1, 4]), np.array([10, 0, 10, 5, 5]), np.array([0, 1, 2, 0, 1])
    chances = rng.dirichlet(np.ones(steps.KINDS), (5, steps.BANDS)).astype(np.float32)
    sizes = Walks(successes, scored, places).given(chances, sized=True).sizes.sum((1, 2))
    moves = np.einsum("srk,rkt->srt", chances.repeat(steps.RATES_A_BAND, 1), steps.DESTINATIONS)
    seen = steps.RATES ** successes[:, None] * (1 - steps.RATES) ** (scored - successes)[:, None]
    paths = np.einsum("a,ab,b,bc,c->abc", seen[0], moves[0], seen[1], moves[1], seen[2])
    distances = np.abs(steps.RATES[:, None] - steps.RATES)
    expected = [(paths.sum(axis) * distances).sum() / paths.sum() for axis in (2, 0)]
    assert sizes[:2] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("strategy", ["paper", "bayes"])
@pytest.mark.parametrize("name", NO_DIFFERENCE)
def test_where_there_is_no_difference_none_is_clear(name, strategy):
    case = NO_DIFFERENCE[name]
    found = findings(case.study(0, 16), between=PAIR, adjust=case.adjust, strategy=strategy)
    assert not (found.difference.clear or direction_sentence(found))


@pytest.mark.parametrize("name", ["every a moves 10 points", "15% of a and 3% of b move 30 points"])
def test_a_planted_difference_comes_out_at_its_size(name):
    truth = true_effects(traces := PLANTED[name].study(0))
    difference, true = findings(traces, between=PAIR).difference, truth["a"] - truth["b"]
    assert (difference.clear, difference.value) == (True, pytest.approx(true, rel=0.15))
    assert difference.low < true < difference.high


def test_traces_that_all_begin_alike_are_not_taken_to_have_been_drawn_together():
    found = findings(NO_DIFFERENCE["flat at 50% and at 88%"].study(1), strategy="bayes")
    assert max(group.effect for group in found.groups) < 0.003


def test_a_tag_that_only_marks_position_does_not_survive_and_a_true_one_does():
    marker = findings(NO_DIFFERENCE["the tag marks position, adjusted"].study(1), adjust="position,headroom")
    assert (marker.plain.difference.clear, marker.difference.clear) == (True, False)
    assert findings_sentence(marker).endswith("the finding does not survive adjusting.")
    true = findings(PLANTED["every a moves 10 points"].study(1, 16), adjust=["position", "headroom"])
    assert findings_sentence(true).endswith("the finding survives.")


def test_groups_that_are_never_alike_are_not_compared():
    traces = Case(lambda place, tag: place.sometimes(0.3, 0.2), lambda place: "ab"[place.position >= 0.5]).study(0, 10)
    found = findings(traces, adjust="position")
    assert (found.difference.low, found.difference.clear, found.plain.difference.low is None) == (None, False, False)
    assert "Too few of their sentences are alike in position" in findings_sentence(found)
    with pytest.raises(FrugalError, match="can't be adjusted for position too"):
        findings(traces, "position", adjust="position")
    with pytest.raises(FrugalError, match="Choose from position, headroom"):
        findings(traces, adjust="length")


def test_a_tag_at_one_place_of_short_traces_is_not_told_from_that_place():
    traces = Case(lambda place, tag: place.sometimes(tag == "a", 0.3), lambda place: "ba"[place.position == 1 / 30])
    short = [replace(trace, all_chunks=trace.all_chunks[:5]) for trace in traces.study(0, 12)]
    found = findings(short, adjust="position")
    assert (found.plain.difference.clear, found.difference.comparable) == (True, False)


def test_few_rollouts_give_a_wide_interval_that_more_would_narrow():
    case = Case(lambda place, tag: place.sometimes(0.2, 0.2))
    few, many = (findings(replace(case, rollouts=(n, n)).study(0, 16), between=PAIR) for n in (4, 2000))
    wide, narrow = (found.difference.high - found.difference.low for found in (few, many))
    assert wide > 3 * narrow
    assert narrow / 2 < wide * few.difference.width_with_ample_rollouts < 2 * narrow
    assert "More rollouts could narrow it" in more_sentence(few)


@pytest.mark.parametrize(("study", "rises"), [("simulated", "a"), ("blackmail", "b")])
def test_it_says_which_group_raises_the_rate_that_the_user_reads(study, rises):
    case = Case(lambda place, tag: 0.15 * (place.rng.random() < 0.25) * (1 if tag == "a" else -0.67))
    found = findings([replace(trace, study=study) for trace in case.study(0, 20)])
    groups = by_name(found)
    assert groups.pop(rises).change_low > 0 > groups.popitem()[1].change_high
    assert f"“{rises}” raises it" in direction_sentence(found)


def test_headroom_is_judged_by_the_true_rate_so_noise_makes_no_effect():
    flat = replace(NO_DIFFERENCE["flat, on 10 and on 100 rollouts"], starts=(0.25, 0.1), rollouts=(10, 10))
    assert all(group.low == 0 for group in findings(flat.study(0, 20), "headroom").groups)
    found = findings(NO_DIFFERENCE["the tag marks headroom, adjusted"].study(0), "headroom")
    assert [group.name for group in found.groups] == ["wide open", "leaning", "settled"]
    assert found.groups[0].low > found.groups[1].high


def under(condition, traces):
    return [replace(trace, id=trace.id + condition, conditions={"arm": condition}) for trace in traces]


def test_two_things_at_once_find_a_tag_that_matters_under_one_condition():
    cued = under("cued", PLANTED["every a moves 10 points"].study(0, 12))
    plain = under("plain", Case(lambda place, tag: 0).study(1, 12))
    effects = {name: group.effect for name, group in by_name(findings(cued + plain, "tag,arm")).items()}
    assert effects.pop("a / cued") == pytest.approx(0.1, abs=0.015)
    assert ({*effects}, max(effects.values()) < 0.01) == ({"b / cued", "a / plain", "b / plain"}, True)


def test_problems_that_only_one_condition_has_are_not_taken_for_its_effect():
    calm, restless = (Case(lambda place, tag, size=size: place.sometimes(0.5, size)) for size in (0, 0.25))
    traces = [*under("plain", calm.study(0, 8) + restless.study(1, 24)[8:]), *under("cued", calm.study(2, 8))]
    found = findings(traces, "arm")
    assert found.groups[0].low > 0.04
    assert (found.difference.paired, found.difference.clear) == (8, False)
    assert abs(found.difference.value) < 0.005
    assert "On the 8 problems that both have" in findings_sentence(found)
