"""Figures from an independent implementation, on the published data."""

import pytest

from frugal_core import Order, Target, compare
from frugal_core.anchors.evaluation.agreement import pool

SHIFT = Target(kind="shift")


def over_five_orders(traces, strategy, **options):
    return pool(compare(traces, [strategy], order=Order(seed=seed), **options).results[0].total for seed in range(5))


@pytest.mark.parametrize(
    ("data", "rollouts", "positives", "shifts"),
    [
        ("math", 570_237, 1585, 89),
        ("strategyqa", 74_066, 630, 74),
        ("blackmail", 234_400, 1226, 13),
        ("whistleblower", 20_500, 187, 4),
    ],
)
def test_paper(published, data, rollouts, positives, shifts):
    label, shift = (compare(published[data], ["paper"], target=t).results[0].total for t in (Target(), SHIFT))
    assert (label.samples, label.hits, shift.hits) == (rollouts, positives, shifts)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("math", (237_338, 0.972, 0.932, 0.951, 0.82)),
        ("strategyqa", (46_385, 1.0, 0.974, 0.987, 0.87)),
        ("blackmail", (101_400, 0.988, 0.998, 0.993, 0.92)),
        ("whistleblower", (8_800, 1.0, 1.0, 1.0, 1.0)),
    ],
)
def test_sparse(published, data, expected):
    label, shift = (compare(published[data], ["sparse"], target=t).results[0].total for t in (Target(), SHIFT))
    scores = (round(value, 3) for value in (label.recall, label.precision, label.f1))
    assert (label.samples, *scores, round(shift.f1, 2)) == expected


@pytest.mark.parametrize(
    ("data", "strategy", "expected"),
    [
        ("math", "adaptive", (0.403, 1.0, 1.0, 1.0)),
        ("math", "hybrid", (0.752, 0.972, 0.934, 0.953)),
        ("strategyqa", "hybrid", (0.784, 1.0, 0.972, 0.986)),
        ("blackmail", "hybrid", (0.776, 0.988, 0.998, 0.993)),
        ("whistleblower", "hybrid", (0.888, 1.0, 1.0, 1.0)),
    ],
)
def test_early_stopping_is_within_a_point(published, data, strategy, expected):
    total = over_five_orders(published[data], strategy)
    assert (total.savings, total.recall, total.precision, total.f1) == pytest.approx(expected, abs=0.01)


def test_evolved(published):
    total = over_five_orders(published["math"], "evolved")
    assert total.savings >= 0.85
    assert total.recall >= 0.95
