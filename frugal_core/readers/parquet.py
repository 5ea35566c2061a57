"""The rows of a Parquet file. A few hundred bytes can stand for gigabytes, so it is measured before it is read."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from frugal_core.common import limits
from frugal_core.common.errors import FrugalError

_BATCH = 8192
_UNPACKED = "unpacked bytes in one Parquet file"


def _column_chunks(metadata: pq.FileMetaData) -> list[Any]:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(number) for group in groups for number in range(group.num_columns)]


def _check_footer(metadata: pq.FileMetaData, most_rows: int) -> None:
    columns, chunks = {column.path: column for column in metadata.schema}, _column_chunks(metadata)
    in_lists = (chunk for chunk in chunks if columns[chunk.path_in_schema].max_repetition_level)
    limits.check(metadata.num_rows, most_rows, "rows in one file")
    limits.check(metadata.num_rows * metadata.num_columns, limits.CELLS, "cells in one file")
    limits.check(sum(chunk.num_values for chunk in in_lists), limits.NESTED_VALUES, "values in one file")
    unpacked = 0
    for chunk in chunks:
        size = max(chunk.total_uncompressed_size, chunk.num_values * columns[chunk.path_in_schema].length)
        limits.check(size // max(chunk.num_values, 1), limits.CELL_BYTES, "bytes in one cell")
        limits.check(unpacked := unpacked + size, limits.PARQUET_BYTES, _UNPACKED)


def _measure(array: Any, sizes: Counter[str]) -> None:
    """Add what the array will take in Python, where each repeat of a text is a text of its own."""
    if pa.types.is_dictionary(array.type):
        sizes["bytes"] += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    elif pa.types.is_nested(array.type):
        sizes["objects"] += len(array) - array.null_count
        for inner in array.flatten() if pa.types.is_struct(array.type) else [array.values]:
            _measure(inner, sizes)
    else:
        sizes["bytes"] += array.nbytes


def _check_content(content: bytes, metadata: pq.FileMetaData) -> None:
    """Refuse a file whose values would take too much memory.

    Texts are read as a dictionary, in which repeats take no room. Those stored by prefix can't be.
    """
    by_prefix = [chunk for chunk in _column_chunks(metadata) if any("DELTA" in name for name in chunk.encodings)]
    texts = {column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"}
    longest = max((chunk.total_uncompressed_size for chunk in by_prefix if chunk.path_in_schema in texts), default=1)
    kept_short = sorted(texts - {chunk.path_in_schema for chunk in by_prefix})
    file, sizes = pq.ParquetFile(pa.BufferReader(content), read_dictionary=kept_short), Counter[str]()
    for batch in file.iter_batches(max(1, min(_BATCH, limits.FILE_BYTES // max(longest, 1))), use_threads=False):
        for column in batch.columns:
            _measure(column, sizes)
        limits.check_so_far(sizes["bytes"], limits.PARQUET_BYTES, _UNPACKED)
        limits.check_so_far(sizes["objects"], limits.OBJECTS, "objects and lists in one file")


def parquet_rows(content: bytes, most_rows: int) -> Iterator[dict[str, Any]]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        _check_footer(file.metadata, most_rows)
        _check_content(content, file.metadata)
        for batch in file.iter_batches(_BATCH, use_threads=False):
            yield from batch.to_pylist()
    except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise FrugalError(f"not valid Parquet, perhaps cut short ({str(error).strip()}).") from error
