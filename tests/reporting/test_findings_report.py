"""The sentence, the data file, the methods and the report say what the findings hold, and only what happened."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.simulated_studies import Case
from frugal_core import Bayes, findings
from frugal_core.common.paths import SHIPPED
from frugal_core.reporting.findings_methods import methods_paragraph
from frugal_core.reporting.findings_sentences import findings_sentence
from frugal_core.reporting.html.findings_report import findings_report
from tests.support.traces import at_rates


def body(report):
    return report.decode().partition("<h1>")[2]


def test_the_headline_names_the_top_bar_even_where_it_is_too_small_to_compare():
    sizes = {"rare": 0.3, "a": 0.15, "b": 0.08, "c": 0}
    case = Case(
        lambda place, tag: place.sometimes(1, sizes[tag]),
        lambda place: str(place.rng.choice([*sizes], p=[0.04, 0.32, 0.32, 0.32])),
    )
    found = findings(case.study(0, 12))
    assert (found.groups[0].name, found.difference.first) == ("rare", "a")
    assert "“rare” moves the outcome most" in findings_sentence(found)
    assert ", the most" not in findings_sentence(found)


def test_the_reports_table_keeps_to_the_filter_names_the_model_and_draws_latex():
    trace = at_rates(0.5, 0.8, 1, 0.2, 0.2)
    texts = [r"Take $\frac{1}{2}$ <b>now</b>.", "Then.", "Already settled.", "Again.", "Done."]
    chunks = tuple(replace(chunk, text=text) for chunk, text in zip(trace.chunks, texts, strict=True))
    traces = [replace(trace, all_chunks=chunks, model="org/thinker")]
    assert "Already settled." in body(findings_report(findings(traces), "x"))
    report = body(findings_report(findings(traces, open_only=True), "x"))
    assert [each in report for each in ("Already settled.", r"\frac", "<b>now")] == [False] * 3
    assert "<mfrac>" in report
    assert re.search("<td>org/thinker</td>\\s*<td>0</td>", report)


def test_published_rates_are_not_said_to_be_resampled_and_part_of_them_is_called_partial(published):
    found = findings(published["math"][:4])
    methods = methods_paragraph(found)
    assert methods.startswith("We analysed published results for 4 traces")
    assert "the number of rollouts behind it is inferred" in methods
    assert not any(words in methods for words in ("We resampled", "had an error", "tokens"))
    assert "Partial: these are 4 of the 80 published traces." in body(findings_report(found, "MATH"))


@pytest.mark.parametrize(
    ("strategy", "words"), [(Bayes(), "with its default settings"), (Bayes(effort=2), "with “Effort” set to 2")]
)
def test_a_strategy_is_given_in_words(strategy, words):
    methods = methods_paragraph(findings([at_rates(0.2, 0.9, 0.9)], strategy=strategy))
    assert f"the strategy “bayes” {words}" in methods


def test_the_data_file_keeps_its_columns_and_says_what_it_holds(frugal, tmp_path):
    flags = ("--open-only", "--adjust", "position", "--table", file := tmp_path / "groups.csv", "--json")
    result, table = frugal("findings", SHIPPED / "study", *flags).json(), pd.read_csv(file)
    assert [*table][:8] == ["name", "sentences", "traces", "problems", "effect", "low", "high", "rollouts"]
    assert table.loc[0, ["unit", "among", "adjusted_for"]].tolist() == [
        "share (0.01 is one point)",
        "outcome open",
        "position",
    ]
    for column, each in {"effect": result, "plain_effect": result["plain"]}.items():
        assert table[column].tolist() == pytest.approx([group["effect"] for group in each["groups"]])
