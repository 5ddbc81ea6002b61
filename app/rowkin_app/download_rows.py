"""Reads the rows of a download in small pieces, holding one row group of the dataset at a time."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rowkin.features.arrow import is_float_list, is_list
from rowkin.features.columns import Column
from rowkin_store.datasets import Dataset
from rowkin_store.object_store import RemoteParquet
from rowkin_store.reading.raw_table import rows_per_group

CELL_BYTES = 24
"""A number written out. Text counts for its length besides."""
FEWEST_PIECE_ROWS = 128
"""Each piece costs a few calls for each column, so a wide table gets larger pieces."""

# For estimates of memory.
FOOTER_ENTRY_BYTES = 1000
"""A Parquet footer, in memory, for each column of each row group."""
TEXT_COPIES = 3
"""Arrow holds a column's text this many times over while it builds the dictionary."""
ITEM_BYTES = 40
"""An item of a basket."""
VECTOR_NUMBER_BYTES = 12
"""A number of a vector, with the two levels by which Parquet places it in its list."""
MOST_SLACK_BYTES = 2**25
"""Arrow's allocator holds about as much again as a row group, up to this."""


def row_bytes_of(names: list[str]) -> int:
    """A row's size in JSON, without any text in its cells."""
    return sum(CELL_BYTES + len(name.encode()) for name in names)


def footer_bytes(dataset: Dataset) -> int:
    """The memory that opening the dataset's file takes."""
    width = len(dataset.columns)
    group_rows = rows_per_group(width, sum(column.width for column in dataset.columns))
    return FOOTER_ENTRY_BYTES * width * math.ceil(dataset.rows / group_rows)


def group_bytes(parquet: pq.ParquetFile, columns: list[Column]) -> int:
    """The memory that these columns of the largest row group take."""
    places = {name: place for place, name in enumerate(parquet.schema_arrow.names)}

    def bytes_in(group: pq.RowGroupMetaData, column: Column) -> int:
        chunk = group.column(places[column.name])
        if column.holds == "items":
            return ITEM_BYTES * chunk.num_values + chunk.total_uncompressed_size
        if column.holds == "vectors":
            return VECTOR_NUMBER_BYTES * chunk.num_values + chunk.total_uncompressed_size
        if column.holds == "text":
            return 4 * chunk.num_values + TEXT_COPIES * chunk.total_uncompressed_size
        return 8 * chunk.num_values

    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    largest = max(sum(bytes_in(group, column) for column in columns) for group in groups)
    copies = 2 if isinstance(parquet, RemoteParquet) else 1  # A remote file holds its fetched bytes while it decodes.
    return copies * largest + min(largest, MOST_SLACK_BYTES)


def pieces_of(parquet: pq.ParquetFile, columns: list[Column], piece_bytes: int) -> Iterator[pa.RecordBatch]:
    """These columns in pieces of about that size. No piece refers to its row group, which can thus be freed."""
    for group in range(parquet.num_row_groups):
        yield from _pieces_of_group(parquet, group, columns, piece_bytes)


def _pieces_of_group(
    parquet: pq.ParquetFile, group: int, columns: list[Column], piece_bytes: int
) -> Iterator[pa.RecordBatch]:
    names = [column.name for column in columns]
    for batch in parquet.read_row_group(group, names, use_threads=False).select(names).to_batches():
        for rows in _split(batch, piece_bytes):
            piece = batch.take(np.arange(rows.start, rows.stop))
            yield pa.record_batch(list(map(_as_uploaded, piece.columns, columns, strict=True)), names=names)


def _split(batch: pa.RecordBatch, piece_bytes: int) -> list[slice]:
    sizes = np.full(len(batch), row_bytes_of(batch.schema.names))
    for cells in batch.columns:
        if is_float_list(cells.type):
            sizes += CELL_BYTES * pc.list_value_length(cells).fill_null(0).to_numpy().astype(np.int64)
        elif is_list(cells.type):
            sizes += pc.binary_length(pc.binary_join(cells, ",")).fill_null(0).to_numpy()
        elif pa.types.is_dictionary(cells.type):
            sizes += pc.binary_length(cells.dictionary).take(cells.indices).fill_null(0).to_numpy()
    piece_of_row = sizes.cumsum() // piece_bytes
    starts = np.flatnonzero(np.diff(piece_of_row, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(batch)])]


def _as_uploaded(cells: pa.Array, column: Column) -> pa.Array:
    """Whole numbers and days are stored as floats and times, which would not join with the user's own table."""
    if column.whole:
        return cells.cast(pa.date32() if column.holds == "times" else pa.int64())
    if pa.types.is_dictionary(cells.type):
        used = pc.dictionary_encode(cells.indices)
        return pa.DictionaryArray.from_arrays(used.indices, cells.dictionary.take(used.dictionary))
    return cells
