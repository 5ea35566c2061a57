"""Users' tables as people save them: CSV, JSON, JSON Lines and Parquet. Nothing ambiguous is guessed."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from frugal_core.common import limits
from frugal_core.common.errors import FrugalError

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet")
_HEADER_WITHIN = 30

csv.field_size_limit(limits.TEXT_CHARACTERS)

# For each column, the headings it may have, the preferred one first.
Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Row:
    place: str  # Such as "line 3".
    cells: dict[str, str]  # Trimmed text by column, without the empty ones.
    semicolons: bool = False  # Such files usually come from places that write a decimal comma.

    def error(self, problem: str) -> FrugalError:
        return FrugalError(f"{self.place}: {problem}")


@contextmanager
def named(path: Path) -> Iterator[None]:
    """Put the file's name in front of what goes wrong with it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise FrugalError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8).") from error
    except (FrugalError, csv.Error, pa.ArrowException) as error:
        raise FrugalError(f"{path}: {error}") from error


def read_rows(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    """The rows that aren't empty. Use it inside `named`."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise FrugalError(f"can't read {suffix or 'this kind of'} files. Save it as CSV, JSON Lines or Parquet.")
    content = limits.read_bytes(path)
    if suffix in (".csv", ".tsv", ".txt"):
        rows = _delimited(content.decode("utf-8-sig"), columns, required)
    else:
        records = _parquet(content) if suffix == ".parquet" else json_records(content.decode("utf-8-sig"))
        rows = _keyed(records, columns, required)
    return (row for row in rows if row.cells)


def _locate(headings: Sequence[str], columns: Columns) -> dict[str, int]:
    plain = [re.sub(r"[\W_]+", "_", heading.casefold()).strip("_") for heading in headings]
    found = {}
    for column, names in columns.items():
        if name := next((name for name in names if name in plain), None):
            if plain.count(name) > 1:
                raise FrugalError(f"two columns are called {name!r}. Rename or remove one.")
            found[column] = plain.index(name)
    return found


def _lacking(columns: Columns, required: Sequence[str]) -> str:
    return " and ".join(f"a column called {' or '.join(columns[column][:3])}" for column in required)


def _delimited(text: str, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    """The header is the first line that has the required columns, with any delimiter. Above it is a title."""
    lines = io.StringIO(text, newline="")
    for above, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        options = {
            delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for delimiter in ",;\t|"
        }
        located = {delimiter: _locate(headings, columns) for delimiter, headings in options.items()}
        delimiter = max(located, key=lambda delimiter: len(located[delimiter]))
        if {*required} <= located[delimiter].keys():
            return _body(lines, above, delimiter, options[delimiter], located[delimiter])
    raise FrugalError(f"no header row with {_lacking(columns, required)} in the first {_HEADER_WITHIN} lines.")


def _body(lines: io.StringIO, above: int, delimiter: str, headings: list[str], found: dict[str, int]) -> Iterator[Row]:
    width = max(number for number, heading in enumerate(headings, 1) if heading.strip())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"line {above + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise FrugalError(
                    f"{place}: more cells than headings. Put quotes around text with a {delimiter!r} in it."
                )
            if cells[:width] != headings[:width]:  # Files joined end to end repeat their header.
                texts = {column: cells[at].strip() for column, at in found.items() if at < len(cells)}
                yield Row(place, {column: text for column, text in texts.items() if text}, delimiter == ";")
            place = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise FrugalError(f"{place}: a quote is unclosed or misplaced, or a cell is too long ({error}).") from error


def json_records(text: str) -> Iterator[tuple[str, Any]]:
    """The records of JSON Lines, of an array, or of the one array in an object, each with its place."""
    decoder, space, position, line = json.JSONDecoder(), re.compile(r"\s*"), 0, 1
    while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise FrugalError(f"not valid JSON, perhaps cut short ({error}).") from error
        if isinstance(value, dict) and len(value) == 1 and isinstance(inner := next(iter(value.values())), list):
            value = inner
        if isinstance(value, list):
            yield from ((f"record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"line {line}", value
        line += text.count("\n", start, position)


def _parquet(content: bytes) -> Iterator[tuple[str, Any]]:
    records = (record for batch in pq.ParquetFile(io.BytesIO(content)).iter_batches() for record in batch.to_pylist())
    return ((f"row {number}", record) for number, record in enumerate(records, 1))


def _keyed(records: Iterator[tuple[str, Any]], columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for place, record in records:
        if not isinstance(record, dict):
            raise FrugalError(f"{place}: expected an object with {_lacking(columns, required)}.")
        keys, values = tuple(record), list(record.values())
        found = layouts.get(keys) or layouts.setdefault(keys, _locate(keys, columns))
        if record and not {*required} <= found.keys():
            raise FrugalError(f"{place}: expected {_lacking(columns, required)}, but found {', '.join(keys)}.")
        texts = {column: _text(values[at], place) for column, at in found.items()}
        yield Row(place, {column: text for column, text in texts.items() if text})


def _text(value: Any, place: str) -> str:
    if isinstance(value, dict | list):
        raise FrugalError(f"{place}: expected text or a number, but found {json.dumps(value, default=str)[:40]}.")
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
