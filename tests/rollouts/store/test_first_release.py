"""first_release/ is the store that its commands left with the first release, on a scripted model, and their results."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from frugal_core.catalogue.entries import saved_traces
from frugal_core.catalogue.evaluations import stored_evaluations
from frugal_core.rollouts.store import open_store
from tests.support.apps import open_page, use_model, words
from tests.support.models import Scripted

FOLDER = Path(__file__).with_name("first_release")
WRITTEN = json.loads((FOLDER / "commands.json").read_text())
RESULTS = [json.loads(line) for line in (FOLDER / "results.jsonl").read_text().splitlines()]


@pytest.fixture
def restore(home, tmp_path, monkeypatch):
    def restore(changes=""):
        home.mkdir()
        with closing(sqlite3.connect(home / "frugal.sqlite")) as db:
            db.executescript((FOLDER / "frugal.sql").read_text() + changes)

    monkeypatch.chdir(tmp_path)
    for name, text in WRITTEN["files"].items():
        Path(name).write_text(text)
    return restore


# What it takes to ask today for what each command meant then. The fifth ran under a rule that no longer exists.
SAME_MEANING = {0: [], 1: [], 2: ["--sees", "all"], 3: ["--sees", "all"], 5: []}


@pytest.mark.parametrize(
    ("command", "results"), [([*WRITTEN["commands"][n], *flags], RESULTS[n]) for n, flags in SAME_MEANING.items()]
)
def test_repeating_a_command_buys_nothing_and_gives_the_same(restore, frugal, monkeypatch, command, results):
    restore()
    idle, runs = use_model(monkeypatch, Scripted(None)), {run.id for run in open_store().runs.listed()}
    monkeypatch.delattr(Scripted, "read")
    printed = frugal(*command).json()
    for now, before in zip(printed.get("traces", [printed]), results, strict=True):
        now["rates"] = [chunk["rate"] for chunk in now.get("chunks", ())]
        now["id"] = now.get("trace_id")  # A run's id was that of its trace.
        assert {name: now[name] for name in before} == before
    assert (idle.requests, {run.id[:20] for run in open_store().runs.listed()}) == ([], {id[:20] for id in runs})
    assert runs <= {run.id for run in open_store().runs.listed()}


def test_the_default_rule_is_todays_and_the_earlier_result_stays_under_its_own(restore, frugal, monkeypatch):
    restore()
    [earlier] = [each for each in stored_evaluations()[0] if each.method.mode == "dynamic"]
    before, model = earlier.load(), use_model(monkeypatch, Scripted(lambda *_: "The answer is 7."))
    for _ in range(2):
        assert frugal(*WRITTEN["commands"][4]).code == 0
    [today] = [
        each.load() for each in stored_evaluations()[0] if each.method.mode == "dynamic" and each.id != earlier.id
    ]
    assert (earlier.load(), before.solutions[0].method.rule) == (before, "fitted")
    assert {solution.method.rule for solution in today.solutions} == {"default"}
    pairs = list(zip(before.solutions, today.solutions, strict=True))
    assert all(old.branches[0].text == new.branches[0].text for old, new in pairs)
    assert len(model.requests) <= sum(max(len(new.branches) - len(old.branches), 0) for old, new in pairs)


@pytest.mark.slow
def test_every_run_opens_in_the_app(restore):
    restore()
    for run in open_store().runs.listed("trace"):
        assert "Model: scripted" in words(open_page("trace", study=run.id))
    assert any("quiz.csv" in option for option in open_page("branching").selectbox("votes").options)
    assert (len(saved_traces(open_store()).entries), saved_traces(open_store()).problems) == (5, ())


def test_a_corrupt_row_is_reported_and_alone_is_bought_again(restore, frugal, monkeypatch):
    restore("""UPDATE items SET content = '{"text": "cut' WHERE rowid =
        (SELECT min(rowid) FROM items WHERE content LIKE '{"question": "Two?"%"static"%');""")
    model = use_model(monkeypatch, Scripted(lambda *_: "The answer is 7."))
    assert frugal(*WRITTEN["commands"][5]).json()["questions"] == 2
    assert {"Two?" in request.prompt for request in model.requests} == {True}
    assert "skipped 1 unreadable row" in frugal("runs").err


def test_its_failed_rollouts_and_branches_are_tried_again(restore, frugal, monkeypatch):
    restore("""
        UPDATE items SET content = json_set(content, '$.finish', 'error') WHERE number = 1 AND content LIKE '{"text"%';
        UPDATE items SET content = json_set(content, '$.outcome', -1, '$.problem', 'failed')
            WHERE number = 1 AND content LIKE '{"outcome"%';
        UPDATE items SET content = json_set(content, '$.branches[1].finish', 'error') WHERE content LIKE '{"question"%';
    """)
    model = use_model(monkeypatch, Scripted(lambda *_: " The answer is 7."))
    assert [(row["generated"], row["unusable"]) for row in frugal(*WRITTEN["commands"][0]).json()["traces"]] == [
        (2, 0),
        (3, 0),
    ]
    frugal(*WRITTEN["commands"][5])
    assert len(model.requests) == 5 + 2
