"""Studies with several conditions: screening keeps a problem's rows together, and each row counts."""

import json
from collections import Counter
from pathlib import Path

import pytest

from frugal_core import findings, load_traces
from frugal_core.catalogue.links import experiment_of
from frugal_core.catalogue.opening import open_traces
from frugal_core.common.errors import Unavailable
from frugal_core.live.design import Design
from frugal_core.reporting.study_sentences import screening_sentence
from frugal_core.studies.saved import study_file
from tests.support.apps import use_model
from tests.support.models import Scripted
from tests.support.studies import planner

pytestmark = pytest.mark.filterwarnings("ignore")

# The scripted model gets a riddle right half the time, an easy one always, and a hard one never.
PLAIN = ["open,Riddle 1?,7,plain", "easy,Easy riddle 2?,7,plain", "flips,Hard riddle 3?,7,plain"]
CUED = ["open,Riddle 1? Easy.,7,cued", "easy,Easy riddle 2? Easy.,7,cued", "flips,Hard riddle 3? Easy.,7,cued"]


def cued(prompt, rng):
    reply = planner(prompt, rng)
    return reply.replace("is 7", "is 3") if "Hard" in prompt and "Easy" not in prompt else reply


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return use_model(monkeypatch, Scripted(cued))


@pytest.fixture
def run(frugal):
    def run(rows, *flags, file="cues.csv"):
        Path(file).write_text("\n".join(["id,question,answer,prompt", *rows]))
        return frugal("trace", "--file", file, "--study", "cues", "--rollouts", 2, "--json", *flags)

    return run


@pytest.fixture
def kept(frugal):
    """How many rows of each problem have a trace."""
    return lambda: Counter(row["problem"] for row in frugal("studies", "cues", "--json").json()["rows"] if row["runs"])


def test_a_problem_is_kept_whole_unless_all_its_conditions_are_settled_the_same_way(run, kept):
    traces = run(PLAIN + CUED, "--screen", 16).json()["traces"]
    assert [trace["screened"] for trace in traces[1:]] == [1, 0, 1, 1, 1]
    assert kept() == {"open": 2, "flips": 2}


def test_rows_without_ids_are_kept_together_too(run, kept):
    result = run(["," + row.partition(",")[2] for row in PLAIN + CUED], "--screen", 16)
    assert (kept(), "The 6 rows are 3 problems" in result.err) == ({"Riddle 1?": 2, "Hard riddle 3?": 2}, True)


def test_screening_on_one_condition_buys_only_its_replies_as_estimated(run, kept, model):
    flags = ("--screen", 16, "--screen-on", "Prompt = plain")
    assert run(PLAIN + CUED, *flags, "--dry-run").json()["writing"]["replies"] == 3 * 16 + 3
    traces = run(PLAIN + CUED, *flags, "--prepare").json()["traces"]
    assert [trace["screened"] for trace in traces[1:]] == [1, 0, None, None, None]
    assert (kept(), len(model.requests)) == ({"open": 2}, 3 * 16 + 1)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("--screen", 8, "--screen-on", "prompt=plane"), "prompt=plain, prompt=cued"),
        (("--screen", 8, "--screen-on", "plain"), "COLUMN=VALUE"),
        (("--screen-on", "prompt=plain"), "--screen 8"),
    ],
)
def test_a_wrong_condition_is_refused_before_anything_is_bought(run, model, flags, advice):
    result = run(PLAIN + CUED, *flags)
    assert (result.code > 0, advice in result.err, model.requests) == (True, True, [])


def test_a_problem_without_the_screened_condition_is_left_out_with_a_warning(run, kept):
    result = run([*PLAIN, CUED[0], "alone,Riddle 4?,7,cued"], "--screen", 16, "--screen-on", "prompt=plain").json()
    assert (kept(), "1 question whose problem has no row with prompt=plain" in result["warnings"][0]) == (
        {"open": 2},
        True,
    )


@pytest.mark.parametrize("flags", [(), ("--screen-on", "prompt=plain")])
def test_a_condition_that_is_added_from_another_file_follows_its_problem(run, kept, flags):
    run(PLAIN, "--screen", 16)
    assert run(CUED, "--screen", 16, *flags, file="more.csv").code == 0
    assert kept() == {"open": 2}
    run(PLAIN, "--screen", 16)
    assert kept() == {"open": 2}


def test_a_second_model_gets_the_problems_that_the_first_did(run, kept, model):
    run(PLAIN, "--screen", 16, "--model", "first")
    model.script = lambda prompt, rng: planner(f"Easy {prompt}", rng)
    run(PLAIN, "--screen", 16, "--model", "second", "--seed", 1)
    assert kept() == {"open": 2}


def test_files_that_were_screened_differently_are_warned_of(run):
    run(PLAIN, "--screen", 16)
    assert "keeps 2 problems under only some" in run(CUED, file="more.csv").json()["warnings"][0]


def test_a_problem_is_not_decided_while_one_of_its_rows_cannot_be_screened(run, kept, frugal, model):
    def failing(prompt, rng):
        if "Easy" not in prompt:
            raise Unavailable("Gone.")
        return cued(prompt, rng)

    model.script = failing
    traces = run([PLAIN[0], CUED[0]], "--screen", 16).json()["traces"]
    assert "couldn't be screened" in traces[1]["error"]
    model.script = cued
    assert (frugal("studies", "cues", "--resume").code, kept()) == (0, {"open": 2})


def test_the_methods_say_which_rule_screened():
    assert "under prompt=plain" in screening_sentence(Design(screen=8, screen_on="prompt=plain"))
    assert "every rate was below 20% or every rate was above 80%" in screening_sentence(Design(screen=8))


def traces_by_prompt(source):
    return {group.name: group.traces for group in findings(source, by="prompt").groups}


@pytest.mark.parametrize("flags", [(), ("--compact",)])
def test_a_question_under_two_conditions_counts_under_each_and_is_paid_for_once(run, model, flags):
    run(["q,Riddle 1?,7,first"])
    bought = len(model.requests)
    run(["q,Riddle 1?,7,first", "q,Riddle 1?,7,second", "q,Riddle 1?,7,second"], "--export", "out", *flags)
    assert traces_by_prompt("cues") == traces_by_prompt("out") == {"first": 1, "second": 1}
    assert len(model.requests) == bought
    for first, second in (open_traces("cues").traces, load_traces("out")):
        assert (first.id != second.id, first.run_id, first.problem) == (True, second.run_id, second.problem)
        assert experiment_of(second).question == "Riddle 1?"


def test_another_file_adds_a_condition_and_a_file_corrects_its_own(run):
    run(["q,Riddle 1?,7,first"])
    run(["q,Riddle 1?,7,second"], file="more.csv")
    assert traces_by_prompt("cues") == {"first": 1, "second": 1}
    assert "loses" not in run(["q,Riddle 1?,7,renamed"]).err
    assert traces_by_prompt("cues") == {"renamed": 1, "second": 1}


def test_a_problem_is_the_same_under_two_conditions_and_two_models(run):
    for number, name in enumerate(("first", "second")):
        run(PLAIN + CUED, "--model", name, "--seed", number, "--export", "out")
    for traces in (open_traces("cues").traces, load_traces("out")):
        assert Counter(trace.problem for trace in traces) == {"open": 4, "easy": 4, "flips": 4}


def test_a_study_from_before_problems_had_a_column_pairs_its_rows_by_it(frugal):
    Path("old.csv").write_text("id,problem_id,question,answer\nr1,p,Riddle 1?,7\nr2,p,The first riddle?,7")
    frugal("trace", "--file", "old.csv", "--rollouts", 2)
    document = json.loads(study_file("old").read_text())
    for row in document["content"]["rows"]:
        row["plan"] = row.pop("spec")
        del row["problem"], row["gold"], row["plan"]["design"]["screen_on"]
    study_file("old").write_text(json.dumps(document | {"version": 2}))
    assert [trace.problem for trace in open_traces("old").traces] == ["p", "p"]
