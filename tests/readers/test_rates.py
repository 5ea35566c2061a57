"""The rollouts behind rates that come without counts, and rates beside verdicts."""

import numpy as np
import pytest

from frugal_core import FrugalError, load_traces, search
from frugal_core.catalogue import library
from frugal_core.reporting.anchor_sentences import provenance
from tests.support.cases import FILES
from tests.support.traces import write_rates, write_rollouts

pytestmark = pytest.mark.filterwarnings("ignore:Rates without counts")


def counts(trace):
    return [(sum(chunk.outcomes), len(chunk.outcomes)) for chunk in trace.chunks]


@pytest.fixture
def table(tmp_path):
    def written(content):
        (file := tmp_path / "results.csv").write_text(content)
        return file

    return written


@pytest.fixture(params=["table", "folder"])
def source(request, table, tmp_path):
    def written(rates):
        if request.param == "table":
            return table("chunk,rate\n" + "".join(f"{index},{rate}\n" for index, rate in enumerate(rates)))
        return write_rates(tmp_path / "m/correct_base_solution/problem_1", rates, rollouts=None)

    return written


def test_a_flat_half_measured_with_ten_has_no_anchor(frugal):
    result = frugal("search", FILES / "rates-without-counts.csv", "--min-real", 0.5, "--json")
    assert (result.json()["matches"], "of 10 rollouts" in result.err) == (0, True)
    assert len(search(FILES / "rates-without-counts.csv", min_real=0.5, rollouts=100)) > 0


@pytest.mark.parametrize("flags", [(), ("--column", "rate=accuracy")])
def test_a_rate_beside_the_traces_verdict(frugal, flags):
    file = FILES / "rate-beside-a-verdict.csv"
    found = frugal("search", file, "--min-real", 0.5, "--rollouts", 100, "--json", *flags).json()
    assert [row["chunk"] for row in found["sentences"]] == [2]


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ([0.3, 0.5, 1], [(3, 10), (5, 10), (10, 10)]),
        ([0.996, 0.004], [(249, 250), (1, 250)]),
        ([0.41, 0.43, 0.97], [(41, 100), (43, 100), (97, 100)]),
        ([0.33, 0.67, 1], [(1, 3), (2, 3), (3, 3)]),
        ([0.7, 4 / 9, 0.375, 0.5], [(7, 10), (4, 9), (3, 8), (5, 10)]),
        ([0.7, 0.444, 0.375, 0.5], [(7, 10), (4, 9), (3, 8), (5, 10)]),
        ([63 / 94, 0.5, 0.41], [(63, 94), (50, 100), (41, 100)]),
    ],
)
def test_the_fewest_rollouts_that_give_the_rates(source, rates, expected):
    [trace] = load_traces(source(rates))
    assert counts(trace) == expected
    assert f"of {max(n for _, n in expected)} rollouts" in provenance([trace])


@pytest.mark.parametrize("rollouts", [5, 8, 10, 16, 20, 30, 32, 50, 100])
@pytest.mark.parametrize("decimals", [2, 3, 4, 17])
def test_rounded_rates_never_stand_for_more_rollouts_than_were_run(table, rollouts, decimals):
    rates = np.random.default_rng(0).binomial(rollouts, 0.5, 40) / rollouts
    [trace] = load_traces(table("chunk,rate\n" + "".join(f"{i},{r:.{decimals}f}\n" for i, r in enumerate(rates))))
    assert trace.caps.max() == rollouts


@pytest.mark.parametrize("rates", [[0, 1, 1], np.random.default_rng(0).random(30).round(3).tolist()])
def test_a_count_that_cant_be_told_is_asked_for(source, frugal, rates):
    refused = frugal("compare", path := source(rates))
    assert (refused.code, "--rollouts" in refused.err) == (1, True)
    stated = frugal("compare", path, "--rollouts", 1000, "--strategy", "paper", "--json")
    assert (stated.json()["results"][0]["samples"], "taken to be" in stated.err) == (1000 * len(rates), False)


def test_a_stated_count_that_cant_give_a_rate_is_refused(source):
    with pytest.raises(FrugalError, match=r"0\.996 can't be a share of 100"):
        load_traces(source([0.996, 0.004]), rollouts=100)
    for wrong in (0, -1, 2.5, 10**30):
        with pytest.raises(FrugalError, match=r"whole number|over the limit"):
            load_traces(source([0.5]), rollouts=wrong)


def test_the_files_own_count_comes_before_a_stated_one(table, tmp_path):
    assert counts(load_traces(table("chunk,rate,n\n0,0.5,8\n1,0.5,\n"), rollouts=20)[0]) == [(4, 8), (10, 20)]
    assert counts(load_traces(table("chunk,base,successes\n0,1,7\n"), rollouts=20)[0]) == [(7, 20)]
    folder = write_rates(tmp_path / "correct_base_solution/problem_1", [0.5], rollouts=8)
    assert counts(load_traces(folder, rollouts=20)[0]) == [(4, 8)]


def test_a_trace_has_the_count_of_those_beside_it_unless_it_shows_fewer(table, tmp_path):
    traces = {"a": [0.41, 0.97], "b": [1, 1], "c": [0.3, 0.5, 0.6, 0.8]}
    rows = (f"{name},{i},{rate}\n" for name, rates in traces.items() for i, rate in enumerate(rates))
    folders = [write_rates(tmp_path / "correct_base_solution" / n, rates, rollouts=None) for n, rates in traces.items()]
    for path in (table("trace,chunk,rate\n" + "".join(rows)), folders[0].parent):
        assert [trace.caps.max() for trace in load_traces(path)] == [100, 100, 10]
    assert load_traces(folders[1])[0].caps.max() == 100


def test_rates_beside_recorded_rollouts_take_their_number(tmp_path):
    folder = write_rates(tmp_path / "correct_base_solution/problem_1", [0.5, 0.5, 1], rollouts=None)
    assert counts(load_traces(write_rollouts(folder, [[0, 1] * 3]))[0]) == [(3, 6), (3, 6), (6, 6)]


def test_an_added_folder_keeps_its_stated_count(source):
    library.add_folder(str(source([0.5, 1])), rollouts=40)
    [data] = [each for each in library.load_library().data_sets.values() if each.place.kind == "added folder"]
    assert counts(data.outlines[0]) == [(20, 40), (40, 40)]


@pytest.mark.parametrize(
    ("content", "base", "expected"),
    [
        ("chunk,accuracy,is_correct\n0,0.3,FALSE\n1,,FALSE\n2,0.9,FALSE\n", 0, [(3, 10), (9, 10)]),
        ("chunk,accuracy,is_correct,n\n0,0.3,1,20\n1,0.1,1,20\n", 1, [(6, 20), (2, 20)]),
        ("chunk,base,correct,total,accuracy\n0,1,333,1000,0.33\n", 1, [(333, 1000)]),
        ("chunk,base,is_correct,accuracy\n0,1,1,0.5\n0,1,0,0.5\n1,1,1,1\n", 1, [(1, 2), (1, 1)]),
    ],
)
def test_a_table_with_both_a_rate_and_an_outcome(table, content, base, expected):
    [trace] = load_traces(table(content))
    assert (trace.base, counts(trace)) == (base, expected)


def test_a_rate_and_an_outcome_that_disagree_are_asked_about(table):
    file = table("chunk,base,accuracy,is_correct\n0,1,0.3,1\n1,1,0.9,1\n1,1,0.9,1\n")
    with pytest.raises(FrugalError, match="--column rate=accuracy or --column outcome=is_correct"):
        load_traces(file)
    assert counts(load_traces(file, {"outcome": "is_correct"})[0]) == [(1, 1), (2, 2)]
