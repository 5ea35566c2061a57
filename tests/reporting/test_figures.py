"""Every chart is there in Python, as a figure with something in it."""

import struct

import pytest

from frugal_core import (
    Goal,
    Method,
    compare,
    compare_evaluations,
    figures,
    findings,
    links,
    load_traces,
    load_votes,
    replay,
    simulate,
    transplant,
    tune,
    whatif,
)
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.running_vote import as_if
from frugal_core.common.paths import SHIPPED
from frugal_core.reporting.figures.files import figure_table
from tests.support.browser import CHROMIUM
from tests.support.live import anchored, live
from tests.support.models import Scripted, serving_as


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_each_has_points():
    evaluation = EVALUATION.read(SHIPPED / "evaluation.json.gz")
    with serving_as(main=(model := Scripted(anchored))):
        traced = live(model)
        edited, moved = whatif(traced, 5, delete=True), transplant(traced, "Another?")
    traces, votes = load_traces(SHIPPED / "traces"), load_votes(SHIPPED / "evaluation.json.gz")
    run, comparison = replay(traces[0], "bayes"), compare(simulate(2), ["paper", "sparse"])
    made = {
        "findings": figures.findings(findings(traces, "position")),
        "run": figures.run(traces[0], run),
        "rate": figures.rate(traces[0]),
        "agreement": figures.agreement(traces[0], run),
        "answers": figures.answers(traces[0]),
        "measures": figures.measures(traces[0]),
        "cost_and_quality": figures.cost_and_quality(comparison),
        "by_trace": figures.by_trace(comparison),
        "kinds": figures.kinds(comparison, "sparse"),
        "orders": figures.orders(comparison),
        "sweep": figures.sweep(traces, "sparse", {"step": [2, 3]}),
        "frontier": figures.frontier(tune(traces, "sparse", Goal(trials=5))),
        "vote": figures.vote(evaluation.solutions[0]),
        "race": figures.race(as_if(evaluation.solutions[0], Method(schedule="race"))),
        "evaluations": figures.evaluations(compare_evaluations({"one": evaluation, "again": evaluation})),
        "whatif": figures.whatif(edited),
        "transplant": figures.transplant(moved),
        "links": figures.links(links(next(trace for trace in traces if "ferry" in trace.question))),
        "allocation": figures.allocation(Method(), 0.5),
        "rules": figures.rules(votes),
        "difficulty": figures.difficulty(votes),
    }
    assert {*made, figures.save.__name__} == {*figures.__all__}
    assert [name for name, figure in made.items() if figure_table(figure).empty] == []


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_the_command_writes_a_png_for_print(frugal, tmp_path):
    assert frugal("findings", SHIPPED / "traces", "--figure", tmp_path / "a.png").code == 0
    assert struct.unpack(">I", (tmp_path / "a.png").read_bytes()[16:20]) == (2880,)
    assert ".svg, .png or .pdf" in frugal("findings", SHIPPED / "traces", "--figure", "a.jpg").err
