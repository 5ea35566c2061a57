"""A command means the same whatever ran before."""

import json
from pathlib import Path

import pytest

from frugal_core import load_traces
from frugal_core.anchors.presets import named_path
from frugal_core.common.paths import SHIPPED
from frugal_core.followups.batches import find_batch
from tests.support.apps import use_model
from tests.support.studies import STEPS, planning_model

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def study(frugal, monkeypatch, tmp_path):
    """Runs the study `riddles` on a file with these questions, and gives the ids of the rows that it then has."""
    use_model(monkeypatch, planning_model())
    monkeypatch.chdir(tmp_path)

    def run(file, numbers, *flags):
        Path(file).write_text("id,question,answer\n" + "".join(f"q{n},Riddle {n}?,7\n" for n in numbers))
        assert frugal("trace", "--file", file, "--study", "riddles", "--rollouts", 2, *flags).code == 0
        return sorted(row["id"] for row in frugal("studies", "riddles", "--json").json()["rows"])

    return run


def test_a_studys_own_file_makes_it_match_and_another_file_adds(study, frugal):
    assert study("a.csv", [0, 1, 2]) == ["q0", "q1", "q2"]
    assert study("b.csv", [2, 3]) == ["q0", "q1", "q2", "q3"]
    assert study("a.csv", [1]) == ["q1", "q2", "q3"]
    assert study("b.csv", [3]) == ["q1", "q3"]
    assert frugal("findings", "riddles", "--by", "position", "--json").json()["traces"] == 2


def test_a_row_that_leaves_the_file_leaves_for_every_model(study):
    study("a.csv", [0, 1], "--model", "first")
    assert study("a.csv", [0, 1], "--model", "second") == ["q0", "q0", "q1", "q1"]
    assert study("a.csv", [1], "--model", "second") == ["q1", "q1"]


def test_a_file_of_edits_is_matched_likewise(study, frugal):
    def run(file, chunks):
        rows = (
            {"question": "Riddle?", "trace": f"{STEPS.format('add')} So 7.", "chunk": n, "delete": "yes"}
            for n in chunks
        )
        Path(file).write_text("\n".join(map(json.dumps, rows)))
        assert frugal("whatif", "--file", file, "--study", "edits", "--rollouts", 8).code == 0
        return sorted(row.edit[-1] for row in find_batch("edits").rows)

    assert [run("a.jsonl", [0, 1]), run("b.jsonl", [2]), run("a.jsonl", [1])] == [
        ["0", "1"],
        ["0", "1", "2"],
        ["1", "2"],
    ]


@pytest.mark.parametrize("first", [(), ("--compact",)])
@pytest.mark.parametrize("second", [(), ("--compact",)])
def test_an_export_replaces_the_earlier_one_whole_and_touches_nothing_else(study, first, second):
    study("a.csv", [0, 1, 2], "--export", "out", *first)
    folders = sorted(Path("out").rglob("problem_*"))
    own = [Path("out/notes.txt"), Path("out/figures/a.json"), *(folder / "notes.txt" for folder in folders[:1])]
    for file in own:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    study("a.csv", [1], "--export", "out", *second, "--seed", 1)
    assert [trace.problem_id for trace in load_traces("out")] == ["q1"]
    assert [file.read_text() for file in own] == ["mine"] * len(own)


def test_the_list_of_an_exports_files_reaches_nothing_outside_it(study):
    study("a.csv", [0], "--export", "out")
    listing = json.loads(Path("out/frugal-export.json").read_text())
    listing["content"] += ["../a.csv", str(Path("a.csv").absolute())]
    Path("out/frugal-export.json").write_text(json.dumps(listing))
    study("b.csv", [1], "--export", "out")
    assert Path("a.csv").exists()


def test_a_remembered_column_never_overrides_the_file_and_is_named_when_used(frugal, tmp_path):
    def compare(*flags):
        result = frugal("compare", table, "--strategy", "paper", "--chunks", tmp_path / "out.csv", *flags)
        return (tmp_path / "out.csv").read_text().splitlines()[1].split(",")[
            6
        ], "named earlier: rate=cue_p" in result.err

    (table := tmp_path / "rates.csv").write_text("chunk,cue_p,accuracy,n,base\n0,0.2,0.9,10,1\n1,0.2,0.9,10,1\n")
    assert [compare("--column", "rate=cue_p"), compare()] == [("0.2", False), ("0.9", False)]
    table.write_text("chunk,cue_p,n,base\n0,0.2,10,1\n1,0.2,10,1\n")
    assert compare() == ("0.2", True)
    with pytest.warns(match="rate=cue_p"):
        load_traces(table)


def test_a_preset_from_a_newer_release_is_not_overwritten(frugal):
    (file := named_path("mine")).parent.mkdir(parents=True)
    file.write_text(newer := json.dumps({"format": "frugal-preset", "version": 99, "content": {}}))
    refused = frugal("tune", SHIPPED / "traces", "--save", "mine")
    assert (refused.code, "newer Frugal" in refused.err, file.read_text()) == (1, True, newer)
