import gzip
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from frugal_core import FrugalError
from frugal_core.catalogue.library import load_library, reload
from frugal_core.catalogue.links import folder_of, known_links
from frugal_core.catalogue.uploads import add_upload, uploads
from frugal_core.followups.links import Link
from frugal_core.readers.columns import Unmapped
from frugal_core.readers.loading import read_traces
from tests.support.traces import write, write_rates

TABLE = b"trace,chunk,base,rate\nferry,0,1,0.5\nbus,0,1,0.5\n"
QUESTIONS = b"question,answer\nHow far?,3\n"


def zipped(folder, below="."):
    return Path(shutil.make_archive(folder.parent / "made", "zip", folder, below)).read_bytes()


def zip_of(**files):
    with zipfile.ZipFile(content := BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def uploaded():
    found = load_library().data_sets.values()
    return {data.name: [(t.model, t.id) for t in data.outlines] for data in found if data.place.kind == "upload"}


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", TABLE), ("a.csv.gz", gzip.compress(TABLE)), ("a.zip", zip_of(**{"in/a.csv": TABLE}))],
)
def test_a_table_keeps_its_traces_names_however_it_is_packed(name, content):
    add_upload(name, content)
    assert sorted(id for _, id in uploaded()[name]) == ["bus", "ferry"]


@pytest.mark.parametrize("with_top", [True, False])
def test_a_zip_of_one_kind_of_base_solution(tmp_path, with_top):
    folder = write_rates(tmp_path / "in/correct_base_solution/problem_7", [0.5, 1]).parent
    add_upload("correct_base_solution.zip", zipped(folder.parent, folder.name) if with_top else zipped(folder))
    [[(model, id)]] = uploaded().values()
    assert (model, id.endswith("problem_7")) == ("unnamed", True)


def test_a_zip_of_several_studies_gives_a_data_set_each(tmp_path):
    write_rates(tmp_path / "in/first/m/correct_base_solution/problem_1", [0.5, 1])
    write_rates(tmp_path / "in/second/m/correct_base_solution/problem_1", [0.5, 1])
    write_rates(tmp_path / "in/third/m/yes_base_solution/scenario_1", [0.5, 1], "blackmail_rate")
    add_upload("all.zip", zipped(tmp_path / "in"))
    assert sorted(uploaded()) == ["all.zip: first", "all.zip: second", "all.zip: third"]


def test_a_skipped_trace_is_reported_for_as_long_as_its_upload_is_kept(tmp_path):
    for number in (1, 2):
        folder = write_rates(tmp_path / f"in/m/correct_base_solution/problem_{number}", [0.5, 1])
    (folder / "chunks_labeled.json").write_text("[")
    add_upload("a.zip", zipped(tmp_path / "in"))
    reload()
    [problem] = load_library().problems
    assert problem.startswith("a.zip/m/correct_base_solution/problem_2")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.xlsx", zip_of(sheet="x"), "CSV"), ("a.zip", zip_of(**{"a.txt": "x"}), ".txt"), ("a.zip", b"x", "unpacked")],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(name, content, cause):
    with pytest.raises(FrugalError, match=cause) as refusal:
        add_upload(name, content)
    assert (".writing" in str(refusal.value), list(uploads().iterdir())) == (False, [])


def test_a_zip_keeps_its_links_and_its_tables_and_names_what_it_leaves_out(tmp_path):
    folder = write_rates(tmp_path / "in/m/correct_base_solution/problem_1", [0.5, 1])
    impacts = [{"target_chunk_idx": 1, "importance_score": 0.4}]
    write(folder / "step_importance.json", [{"source_chunk_idx": 0, "target_impacts": impacts}])
    for name, content in {"more.csv": TABLE, "book.xlsx": b"x", "README.md": b"x", "asked.csv": QUESTIONS}.items():
        (tmp_path / "in" / name).write_bytes(content)
    kept, loaded = add_upload("a.zip", zipped(tmp_path / "in"))
    traces = {trace.name: trace for trace in read_traces(kept).traces}
    assert sorted(traces) == ["Problem 1", "bus", "ferry"]
    links, _ = known_links(traces["Problem 1"], folder_of(kept, traces["Problem 1"]))
    assert [each.links for each in links if each.method == "published resampling"] == [(Link(0, 1, 0.4),)]
    questions, others = loaded.problems
    assert (questions.startswith("a.zip/asked.csv: It looks like questions"), others[-11:]) == (True, ": book.xlsx")
    assert load_library().problems == loaded.problems


@pytest.mark.parametrize("name", ["problem.json", "chunks_labeled.json", "solutions.json"])
def test_one_file_of_a_traces_folder_is_named_as_that(tmp_path, name):
    with pytest.raises(FrugalError, match=f"^{name} is only one file of a trace's folder"):
        add_upload(name, b"{}")
    with pytest.raises(FrugalError, match=r"problem\.json is only one file"):
        read_traces(write(tmp_path / "problem.json", {}))


def test_a_zip_of_tables_with_their_own_headings():
    own = "step,p\n0,0.25\n1,0.75\n"
    with pytest.raises(Unmapped) as refusal:
        add_upload("a.zip", zip_of(**{"a.csv": own, "b.csv": own}))
    assert (type(refusal.value), refusal.value.found) == (Unmapped, ("step", "p"))
    content = zip_of(**{"a.csv": own, "b.csv": own, "c.csv": TABLE})
    _, loaded = add_upload("a.zip", content, {"chunk": "step", "rate": "p"})
    assert ([trace.id for trace in loaded.traces], loaded.problems) == (["a/Trace", "b/Trace", "c/ferry", "c/bus"], ())


def test_an_upload_is_replaced_only_by_a_reading_that_succeeds():
    kept, _ = add_upload("a.csv", TABLE)
    with pytest.raises(FrugalError, match="can't be a share"):
        add_upload("a.csv", TABLE, rollouts=1, replacing=kept)
    assert read_traces(kept).traces[0].caps.max() == 2
    assert add_upload("a.csv", TABLE, rollouts=40, replacing=kept)[0] == kept
    assert (read_traces(kept).traces[0].caps.max(), list(uploads().iterdir())) == (40, [kept])
