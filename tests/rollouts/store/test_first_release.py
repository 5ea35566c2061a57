"""first_release/ is the store that its commands left with the first release, on a scripted model, and their results."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from frugal_core.datasets.entries import saved_traces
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


@pytest.mark.parametrize(("command", "results"), list(zip(WRITTEN["commands"], RESULTS, strict=True)))
def test_repeating_a_command_buys_nothing_and_gives_the_same(restore, frugal, monkeypatch, command, results):
    restore()
    idle, runs = use_model(monkeypatch, Scripted(None)), {run.id for run in open_store().runs.listed()}
    monkeypatch.delattr(Scripted, "read")
    printed = frugal(*command).json()
    for now, before in zip(printed.get("traces", [printed]), results, strict=True):
        now["rates"] = [chunk["rate"] for chunk in now.get("chunks", ())]
        assert {name: now[name] for name in before} == before
    assert (idle.requests, {run.id for run in open_store().runs.listed()}) == ([], runs)


def test_every_run_opens_in_the_app(restore):
    restore()
    for run in open_store().runs.listed("trace"):
        assert "Model: scripted" in words(open_page("trace", study=run.id))
    assert any("quiz.csv" in option for option in open_page("branching").selectbox("votes").options)
    assert (len(saved_traces(open_store()).entries), saved_traces(open_store()).problems) == (5, ())


def test_a_corrupt_row_is_reported_and_alone_is_bought_again(restore, frugal, monkeypatch):
    restore("""UPDATE items SET content = '{"text": "cut' WHERE rowid =
        (SELECT min(rowid) FROM items WHERE content LIKE '{"question": "Two?"%"dynamic"%');""")
    model = use_model(monkeypatch, Scripted(lambda *_: "The answer is 7."))
    assert frugal(*WRITTEN["commands"][4]).json()["questions"] == 3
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
