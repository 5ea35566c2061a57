import json
import re
from pathlib import Path

import pytest

from frugal_core import findings, load_traces
from frugal_core.common.errors import Unavailable
from tests.support.apps import use_model
from tests.support.models import Scripted
from tests.support.servers import CompletionServer
from tests.support.studies import QUESTIONS, planner, planning_model


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("riddles.csv").write_text(QUESTIONS)
    return "riddles.csv"


@pytest.fixture
def model(monkeypatch):
    return use_model(monkeypatch, planning_model())


def run(frugal, file, *flags):
    return frugal("trace", "--file", file, "--model", "m", "--json", *flags)


@pytest.mark.parametrize("flags", [(), ("--screen", 8, "--bases", "each"), ("--rubric", "Is it right?")])
def test_a_dry_run_asks_nothing_and_keeps_nothing(frugal, file, flags):
    with CompletionServer(planner) as server:
        result = run(frugal, file, "--dry-run", "--endpoint", server.url, "--tokenizer", "none", *flags)
    assert (result.code, server.requests, frugal("studies", "--json").json()["studies"]) == (0, [], [])
    assert result.json()["writing"]["replies"] == (48 if "--screen" in flags else 6)
    assert result.json()["estimate"][1]["rollouts"] == (14_400 if "--screen" in flags else 7_200)


def test_prepare_pays_for_the_traces_alone_and_a_dry_run_then_knows_them(frugal, file, model):
    prepared = run(frugal, file, "--prepare").json()
    again = run(frugal, file, "--dry-run").json()
    assert (len(model.requests), len(again["traces"][0]["chunks"])) == (6, 5)
    assert again["estimate"][0]["rollouts"] == prepared["estimate"][0]["rollouts"]
    assert run(frugal, file, "--dry-run", "--bases", "each").json()["estimate"][1]["rollouts"] == 14_400


def test_screening_keeps_open_questions_and_a_trace_of_each_kind(frugal, file, model):
    Path(file).write_text(QUESTIONS + "e,Easy riddle?,7,no\n")
    *kept, easy = run(frugal, file, "--screen", 16, "--bases", "each").json()["traces"]
    assert (easy["row_id"], easy["screened"], easy["left_out"]) == ("e", 1, "the outcome is not open")
    assert [(row["row_id"], row["base"]) for row in kept] == [(f"q{n}", base) for n in range(6) for base in (1, 0)]
    methods = frugal("findings", "riddles", "--by", "base", "--json").json()["methods"]
    for words in ("12 traces of 6 problems", "screened with 16", "1 question a trace is left out", "temperature 0.7"):
        assert words in methods
    assert "the strategy “bayes” with its default settings, looking for shifts of 20 points" in methods


def test_a_question_that_never_fails_is_left_out_with_the_reason(frugal, file, model):
    Path(file).write_text("question,answer\nEasy?,7\n")
    result = run(frugal, file, "--bases", "failed")
    assert (result.code, result.json()["traces"][0]["left_out"], len(model.requests)) == (0, "no reply failed", 16)


def test_choosing_traces_needs_an_outcome_that_can_fail(frugal, file, model):
    Path(file).write_text("question\nRiddle?\n")
    assert ("need another outcome" in run(frugal, file, "--bases", "each").err, model.requests) == (True, [])


def test_a_study_is_extended_without_repeating_its_rows(frugal, file, model):
    run(frugal, file)
    bought = len(model.requests)
    run(frugal, file)
    assert len(model.requests) == bought
    Path("more.csv").write_text("id,question,answer,hint\nq9,Riddle 9?,7,maybe\n")
    run(frugal, "more.csv", "--study", "riddles")
    assert [(s["name"], s["done"]) for s in frugal("studies", "--json").json()["studies"]] == [("riddles", 7)]
    groups = frugal("findings", "riddles", "--by", "hint", "--json").json()["groups"]
    assert {group["name"]: group["traces"] for group in groups} == {"yes": 3, "no": 3, "maybe": 1}


def test_another_file_of_the_same_name_is_another_study(frugal, file, model):
    Path("other").mkdir()
    Path("other/riddles.csv").write_text("question,answer\nRiddle 20?,7\n")
    assert [run(frugal, path).json()["study"] for path in (file, "other/riddles.csv")] == ["riddles", "riddles 2"]


def test_a_study_resumes_under_its_own_settings(frugal, file, monkeypatch):
    def failing(prompt, rng):
        if "Riddle 3" in prompt and "We read" in prompt:
            raise Unavailable("Gone.")
        return planner(prompt, rng)

    use_model(monkeypatch, Scripted(failing))
    assert run(frugal, file, "--strategy", "paper", "--budget", 30).code == 1
    assert "1 question ended in an error" in frugal("findings", "riddles", "--json").json()["methods"]
    use_model(monkeypatch, planning_model())
    assert frugal("studies", "riddles", "--resume", "--json").json()["done"] == 6
    assert findings("riddles").sentences.table["rollouts"].sum() == 6 * 30


@pytest.mark.parametrize("flags", [(), ("--compact",)])
@pytest.mark.slow
def test_an_export_gives_the_same_findings_with_tags_and_conditions(frugal, file, model, monkeypatch, tmp_path, flags):
    run(frugal, file, "--bases", "each", "--endpoint", "http://127.0.0.1:1/private", "--no-check")
    frugal("tag", "riddles", "--pattern", "plan=My plan")
    before = [frugal("findings", "riddles", "--by", by, "--json").json() for by in ("tag", "hint")]
    assert (before[0]["groups"][0]["name"], before[0]["difference"]["clear"]) == ("plan", True)
    assert before[0]["groups"][0]["effect"] == pytest.approx(0.5, abs=0.1)
    frugal("studies", "riddles", "--export", "out", *flags)
    monkeypatch.setenv("FRUGAL_HOME", str(tmp_path / "a colleague"))
    for own in before:
        theirs = frugal("findings", "out", "--by", own["by"], "--json").json()
        assert theirs["groups"] == [pytest.approx(group) for group in own["groups"]]
        assert theirs["methods"] == own["methods"]
    assert load_traces("out")[0].chunks[1].taggers == ("the pattern My plan",)
    assert "private" not in json.dumps(json.loads(Path("out/frugal-study.json").read_text()))


def test_a_frugal_study_has_a_report_and_compare_points_to_findings(frugal, file, model):
    run(frugal, file, "--export", "out")
    for source in ("riddles", "out"):
        assert frugal("report", source, "--out", "report.html").code == 0
        headings = re.findall("<h2>(.*?)</h2>", Path("report.html").read_text())
        assert {"Methods", "Questions", "Effects by tag"} <= {*headings}
    assert "frugal findings" in frugal("compare", "out").err


def test_deleting_a_study_keeps_its_runs(frugal, file, model):
    run(frugal, file)
    assert frugal("studies", "riddles", "--delete").code == 0
    assert ("no study called" in frugal("studies", "riddles").err, len(frugal("runs", "--json").json()["runs"])) == (
        True,
        6,
    )
