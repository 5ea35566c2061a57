"""The records in JSON: its lines, its array, or those that a file with a header keeps under a key."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from frugal_core.common import limits
from frugal_core.common.documents import check_json_size
from frugal_core.common.errors import FrugalError

IsRecord = Callable[[Any], bool]  # Whether a value has the fields that the reader needs.

_USUAL_KEYS = ("data", "examples", "questions", "rows", "records", "items")
_CONTENT = re.compile(r"\S")


def _arrays(fields: dict[str, Any], depth: int = 2) -> Iterator[tuple[str, list[Any]]]:
    """Arrays of objects, by their keys. A conversation is not an array of records."""
    for key, inner in fields.items():
        if isinstance(inner, list) and all(isinstance(item, dict) and "role" not in item for item in inner[:1]):
            yield key, inner
        elif isinstance(inner, dict) and depth > 1:
            yield from ((f"{key}.{deeper}", array) for deeper, array in _arrays(inner, depth - 1))


def _unwrapped(fields: dict[str, Any], is_record: IsRecord, is_whole_file: bool) -> Any:
    """The records in an object such as `{"version": 2, "samples": […]}`, or else the object, as one record."""
    arrays = dict(_arrays(fields, 2 if is_whole_file else 1))
    usual = [array for key, array in arrays.items() if key in _USUAL_KEYS or [key] == [*fields]]
    if not is_whole_file:
        return usual[0] if usual and not is_record(fields) else fields
    fitting = {key: array for key, array in arrays.items() if array and is_record(array[0])}
    if preferred := next((fitting[key] for key in _USUAL_KEYS if key in fitting), None):
        return preferred
    if is_record(fields):
        return fields
    if len(fitting) > 1:
        raise FrugalError(f"it has records under {' and '.join(fitting)}. Save those that you want as a file.")
    if len(fields) > 1 and all(map(is_record, fields.values())):
        return [{"id": key, **record} for key, record in fields.items()]
    return next(iter([*fitting.values(), *usual]), fields)


def json_records(text: str, is_record: IsRecord, most_rows: int) -> Iterator[tuple[str, Any]]:
    """Each record with its place."""
    check_json_size(text, most_rows)
    limits.check(text.count("}\n{") + text.count("}\r\n{") + 1, most_rows, "rows in one file")
    decoder, position, line = json.JSONDecoder(), 0, 1
    while opening := _CONTENT.search(text, position):
        line, is_first = line + text.count("\n", position, opening.start()), position == 0
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            raise FrugalError(f"not valid JSON, perhaps cut short ({error}).") from error
        if isinstance(value, dict):
            value = _unwrapped(value, is_record, is_first and not _CONTENT.search(text, position))
        if isinstance(value, list):
            limits.check(len(value), most_rows, "rows in one file")
            yield from ((f"record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"line {line}", value
        line += text.count("\n", opening.start(), position)
