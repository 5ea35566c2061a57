import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import FrugalError
from frugal_core.common import documents, limits
from frugal_core.readers.questions import read_questions

# It prints each command's exit status and seconds of CPU, without those of starting Python and of the imports.
CAPPED = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
from frugal_core.cli import branching, compare, grade, main, replay, trace
for arguments in json.loads(sys.argv[1]):
    start = time.process_time()
    try:
        main(arguments)
    except SystemExit as exit:
        print(json.dumps([exit.code, time.process_time() - start]))
"""
HEADINGS = ("question", "answer", "text", "gold", "chunk")
HEADER = ",".join(HEADINGS).encode() + b"\n"
TEXTS = {  # An opening, what is repeated, how often, and an ending.
    "empty records.json.gz": (b"[", b"{},", 66_000_000, b"{}]"),
    "empty lines.jsonl.gz": (b"", b"{}\n", 3_000_000, b""),
    "numbers.json.gz": (b"[", b"1,", 25_000_000, b"1]"),
    "one long text.json.gz": (b'["', b"a ", 15_000_000, b'"]'),
    "past the end.json.gz": (b"[", b" ", 250_000_000, b"]"),
    "rows.csv.gz": (HEADER, b"1,1,1,1,1\n", 6_000_000, b""),
    "one row.csv.gz": (HEADER, b",", 60_000_000, b""),
}


def repeated(value, count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [value])


def in_one_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


COLUMNS = {
    "rows.parquet": lambda: repeated("a", 6_000_000),
    "one text repeated.parquet": lambda: repeated("a" * 500_000, 6_000),
    "one long text.parquet": lambda: pa.array(["a" * 100_000_000]),
    "one long list.parquet": lambda: in_one_list(pa.nulls(30_000_000, pa.int8())),
    "objects.parquet": lambda: in_one_list(pa.StructArray.from_arrays([np.zeros(15_000_000, np.int8)], ["a"])),
}


def written(path):
    if path.name in COLUMNS:
        column = COLUMNS[path.name]()
        table = pa.table({name: column if name == "question" else repeated("1", len(column)) for name in HEADINGS})
        pq.write_table(table, path, compression="zstd", store_schema=False)
    else:
        opening, part, count, ending = TEXTS[path.name]
        path.write_bytes(gzip.compress(opening + part * count + ending, 1))
    return str(path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("name", [*TEXTS, *COLUMNS])
def test_an_oversized_file_is_refused_within_two_seconds_and_two_gigabytes(tmp_path, monkeypatch, name):
    file = written(tmp_path / name)
    commands = [["eval", file], ["trace", "--file", file], ["grade", file], ["replay", file], ["compare", file]]
    if ".json" in name:
        (trace := tmp_path / "a.trace.json.gz").symlink_to(file)
        commands += [["trace", "--messages", file], ["compare", str(trace)]]
        commands += [["trace", "A?", flag, file] for flag in ("--tools", "--chunks")]
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # Each thread reserves memory that it never uses.
        monkeypatch.setenv(variable, "1")
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps(commands)],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
    )
    assert result.stderr.count("over the limit of") == len(commands), result.stderr
    for command, (code, seconds) in zip(commands, map(json.loads, result.stdout.splitlines()), strict=True):
        assert code == 1 and seconds < 2, (command, seconds)


def containers_in(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + sum(map(containers_in, inner))


TRICKY = st.text('{[,"\\é ', max_size=8)


@given(
    st.recursive(TRICKY, lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TRICKY, inner)), st.integers(1, 9)
)
def test_brackets_count_only_outside_strings(value, block):
    text, count = json.dumps([value, value], ensure_ascii=False), containers_in([value, value])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_BLOCK", block)
        patch.setattr(limits, "OBJECTS", count)
        documents.check_json_size(text, most_rows=2)
        with pytest.raises(FrugalError, match="rows in one file"):
            documents.check_json_size(text, most_rows=1)
        patch.setattr(limits, "OBJECTS", count - 1)
        with pytest.raises(FrugalError, match="objects and lists"):
            documents.check_json_size(text)


def test_empty_rows_and_the_lines_of_a_cell_are_not_questions(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "QUESTIONS", 2)
    (file := tmp_path / "a.csv").write_text('question,answer\n"A\n\n\nB?",1\nC?,2\n' + ",\n" * 9)
    assert len(read_questions(file).questions) == 2
    file.write_text(file.read_text() + "D?,3\n")
    with pytest.raises(FrugalError, match="over the limit of 2"):
        read_questions(file)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.parquet"])
def test_rows_are_counted_before_any_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "QUESTIONS", 2)
    table = pd.DataFrame({"neither": [1, 2, 3]})
    table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.json", orient="records")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    with pytest.raises(FrugalError, match="3 rows in one file is over the limit of 2"):
        read_questions(tmp_path / name)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_is_measured_and_read_however_its_texts_are_stored(tmp_path, monkeypatch, encoding):
    table = pa.table({"question": ["A" * 1000] * 100, "answer": ["1"] * 100})
    pq.write_table(table, file := tmp_path / "a.parquet", use_dictionary=False, column_encoding=encoding)
    assert len(read_questions(file).questions) == 100
    monkeypatch.setattr(limits, "PARQUET_BYTES", 50_000)
    with pytest.raises(FrugalError, match="unpacked bytes"):
        read_questions(file)
