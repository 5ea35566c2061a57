"""Results that are damaged or too large are refused with a cause."""

import gzip
import json
import subprocess
import sys
import tempfile
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frugal_core import replay
from frugal_core.catalogue.uploads import add_upload
from frugal_core.common.errors import USER_ERRORS, describe
from frugal_core.readers import compact
from frugal_core.readers.loading import read_traces
from tests.support.traces import trace_of, write_rates, write_rollouts

TABLES = [
    b"trace,chunk,base,outcome,answer,tokens\na,0,1,1,7,20\na,0,1,0,8,30\na,1,1,1,7,10\n",
    b"trace,chunk,accuracy,is_correct,text,tags\na,0,0.25,1,One.,plan\na,1,0.75,1,Two.,\n",
    b"chunk;base;successes;rollouts\n0;1;3;10\n1;1;9;10\n",
]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2,
    0.5,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "\ud800",
    "²",
    [],
    [[]],
    {},
    {"a": 1},
]
SPLICES = [b"", b",", b"\n", b'"', b"\0", b"\xff", b"-", b"9" * 30, b"e999", b"nan", b"%", b"Total", "²".encode()]


def spliced(data, content):
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.sampled_from([0, 1, 4, len(content)]))
        content = content[:start] + data.draw(st.sampled_from(SPLICES)) + content[end:]
    return content


def with_an_odd_value(data, value):
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 9)) == 9:
        return data.draw(st.sampled_from(ODD_VALUES))
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = with_an_odd_value(data, value[key])
    return value


def damaged_json(data, content):
    if data.draw(st.integers(0, 4)) == 4:
        return spliced(data, content)
    return json.dumps(with_an_odd_value(data, json.loads(content))).encode()


def assert_read_or_explained(name, content):
    """As an upload, which also stores what it has read."""
    try:
        folder, loaded = add_upload(name, content)
    except USER_ERRORS as error:
        assert describe(error).encode("utf-8", "replace")
    else:
        kept = read_traces(folder)
        assert (len(kept.traces), kept.problems) == (len(loaded.traces), ())
        assert all(replay(trace, "paper").samples > 0 for trace in kept.traces)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, compression)
    return content.getvalue()


@pytest.fixture(scope="module")
def folder_files():
    with tempfile.TemporaryDirectory() as top:
        folder = write_rollouts(Path(top, "m/correct_base_solution/problem_1"), [[0, 1]])
        rows = [{"chunk_idx": 0, "chunk": "A."}, {"chunk_idx": 1, "accuracy": 0.25, "category_rates": {"a": 0.5}}]
        (folder / "chunks_labeled.json").write_text(json.dumps(rows))
        (folder / "problem.json").write_text('{"problem": "Why?", "gt_answer": "7", "level": 5}')
        (folder / "chunks_resampled.json").write_text('{"0": ["B."]}')
        return {file.relative_to(top).as_posix(): file.read_bytes() for file in sorted(folder.rglob("*.json"))}


@settings(max_examples=100)
@given(st.data(), st.sampled_from(TABLES))
def test_damaged_tables(data, table):
    assert_read_or_explained("a.csv", spliced(data, table))


@settings(max_examples=60)
@given(st.data())
def test_damaged_records(data):
    rows = [{"trace": "a", "chunk": i, "base": 1, "rate": 0.25, "n": 4, "text": "A.", "arm": "x"} for i in range(2)]
    assert_read_or_explained("a.json", damaged_json(data, json.dumps(rows).encode()))


@settings(max_examples=60)
@given(data=st.data())
def test_damaged_folders(folder_files, data):
    name = data.draw(st.sampled_from(sorted(folder_files)))
    assert_read_or_explained("a.zip", zipped(folder_files | {name: damaged_json(data, folder_files[name])}))


@settings(max_examples=60)
@given(st.data())
def test_damaged_compact_traces(data):
    whole = compact.TRACE.dumps(trace_of([[0, 1], [1, 1]]))
    content = gzip.compress(damaged_json(data, whole), mtime=0)
    assert_read_or_explained("a.trace.json.gz", spliced(data, content) if data.draw(st.booleans()) else content)


@settings(max_examples=60)
@given(data=st.data(), method=st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA]))
def test_damaged_zips(folder_files, data, method):
    assert_read_or_explained("a.zip", spliced(data, zipped(folder_files | {"b.csv": TABLES[0]}, method)))


def test_half_of_an_emoji_costs_no_chunk(tmp_path, frugal):
    folder = write_rates(tmp_path / "correct_base_solution/problem_1", [0.1, 0.9], text="Done \ud83d")
    (table := tmp_path / "a.jsonl").write_text(json.dumps({"chunk": 0, "rate": 0.5, "text": "Done \ud83d"}))
    assert [read_traces(path).traces[0].chunks[0].text for path in (folder, table)] == ["Done ?"] * 2
    assert "Done ?" in frugal("search", folder).out


CAPPED = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
from frugal_core import FrugalError, load_traces
start = time.process_time()
try:
    load_traces(sys.argv[1], rollouts=2000)
except FrugalError as error:
    print(time.process_time() - start, error)
"""


def oversized(kind, folder):
    if kind == "folders":
        for number in range(40):
            write_rates(folder / f"correct_base_solution/problem_{number}", [0.5] * 1000, text="", rollouts=None)
        return folder
    if kind == "compact":
        compact.TRACE.write(first := folder / f"0{compact.SUFFIX}", trace_of([[1] * 2000] * 500))
        for number in range(1, 100):
            (folder / f"{number}{compact.SUFFIX}").write_bytes(first.read_bytes())
        return folder
    heading, cells = ("successes,rollouts", "1,2000") if kind == "counts" else ("rate", "0.5")
    rows = (f"{trace},{chunk},1,{cells}\n" for trace in range(110) for chunk in range(1000))
    (folder / "big.csv").write_text(f"trace,chunk,base,{heading}\n" + "".join(rows))
    return folder / "big.csv"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("kind", ["counts", "rates", "folders", "compact"])
def test_too_many_rollouts_are_refused_quickly_and_in_little_memory(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Each thread reserves address space.
    arguments = [sys.executable, "-c", CAPPED, oversized(kind, tmp_path)]
    printed = subprocess.run(arguments, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[2])
    seconds, _, message = printed.stdout.partition(" ")
    assert "over the limit of 20,000,000" in message
    assert float(seconds) < 2
