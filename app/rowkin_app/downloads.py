"""Streams a clustering's labels beside any of the dataset's columns, as CSV, Parquet or JSON."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from rowkin.features.arrow import coded, is_list, is_time
from rowkin.features.source import Source
from rowkin.kernels import parallel
from rowkin.results import DROPPED, OUTLIER

Format = Literal["csv", "parquet", "json"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}
ROWS_AT_ONCE = 65_536
_FORMULA = r"^(?:[=@\t\r]|[+-][\s\S])"
_SIGNED_NUMBER = r"^[+-][\d.]+$"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def as_uploaded(source: Source, names: list[str]) -> Iterator[pa.RecordBatch]:
    """Read these columns with whole numbers as integers and whole days as dates.

    They are stored as floats and times, which would not join with the user's own table.
    """
    types = {}
    for name in names:
        column = source.column(name)
        if column.whole:
            types[name] = pa.date32() if column.holds == "times" else pa.int64()
    for batch in source.batches(names):
        yield batch.cast(pa.schema({field.name: types.get(field.name, field.type) for field in batch.schema}))


def labelled(
    labels: Iterable[pa.RecordBatch], extra: Iterator[pa.RecordBatch] | None, names: dict[int, str] | None
) -> Iterator[pa.Table]:
    """Yield the table to download, in pieces of at most `ROWS_AT_ONCE` rows.

    Its columns are `row`, those of the stored `labels`, `name` if the clusters' `names` are given, and those of
    `extra`, which has the same rows as `labels`, in batches of any size.
    """
    extra_rows = None if extra is None else _RowReader(extra)
    start = 0
    for batch in labels:
        columns = {"row": pa.array(np.arange(start, start + len(batch)))}
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            columns[name] = _with_gaps_as_null(name, cells)
        if names is not None:
            columns["name"] = _cluster_names(columns["cluster"], names)
        if extra_rows is not None:
            _add_columns(columns, extra_rows.take(len(batch)))
        table = pa.table(columns)
        for rows in parallel.slices(len(batch), ROWS_AT_ONCE):
            yield table[rows]
        start += len(batch)


class _RowReader:
    """Hands out the rows of a stream of batches in pieces of any size."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        self._batches = batches
        self._buffered: list[pa.RecordBatch] = []

    def take(self, count: int) -> pa.Table:
        while sum(map(len, self._buffered)) < count:
            self._buffered.append(next(self._batches))
        table = pa.Table.from_batches(self._buffered)
        self._buffered = table[count:].to_batches()
        return table[:count]


def _with_gaps_as_null(name: str, cells: pa.Array) -> pa.Array:
    """A gap is stored as `DROPPED` in a column of cluster numbers, and as NaN in any other."""
    holds_clusters = name in ("cluster", "previous")
    is_gap = pc.equal(cells, DROPPED) if holds_clusters else pc.is_null(cells, nan_is_null=True)
    return pc.if_else(is_gap, None, cells)


def _cluster_names(clusters: pa.Array, names: dict[int, str]) -> pa.DictionaryArray:
    dictionary = ["outlier", *(names.get(cluster, "") for cluster in range(max(names, default=0) + 1))]
    return pa.DictionaryArray.from_arrays(pc.subtract(clusters, OUTLIER), dictionary)


def _add_columns(columns: dict[str, pa.Array], table: pa.Table) -> None:
    for name, cells in zip(table.column_names, table.columns, strict=True):
        free_name = name
        while free_name in columns:
            free_name += "_data"
        columns[free_name] = cells


def encoded(tables: Iterable[pa.Table], form: Format) -> Iterator[bytes]:
    """Yield the bytes of one file that holds the rows of all the tables."""
    encoders = {"csv": _csv, "parquet": _parquet, "json": _json}
    return encoders[form](tables)


def _is_text(cell_type: pa.DataType) -> bool:
    return pa.types.is_string(cell_type) or pa.types.is_dictionary(cell_type)


def _map_distinct(cells: pa.ChunkedArray, change: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """Apply `change` to text, once for each distinct value of a chunk."""
    return pa.chunked_array(change(chunk.dictionary).take(chunk.indices) for chunk in map(coded, cells.chunks))


def _csv(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    pieces = parallel.stream(lambda table: (table.column_names, _csv_lines(table)), tables)
    for position, (names, lines) in enumerate(pieces):
        if position == 0:
            opening = _csv_header(names) + lines
            if not opening.isascii():
                yield _BYTE_ORDER_MARK  # Without it, Excel reads UTF-8 as cp1252.
            yield opening
        else:
            yield lines


def _csv_header(names: list[str]) -> bytes:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_escape_formulas(pa.array(names)).to_pylist())
    return header.getvalue().encode()


def _csv_lines(table: pa.Table) -> bytes:
    flat = [pc.binary_join(cells, "|") if is_list(cells.type) else cells for cells in table.columns]
    escaped = [_map_distinct(cells, _escape_formulas) if _is_text(cells.type) else cells for cells in flat]
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)
    pyarrow.csv.write_csv(pa.table(escaped, names=table.column_names), sink, options)
    return sink.getvalue().to_pybytes()


def _escape_formulas(text: pa.Array) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _SIGNED_NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def _parquet(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    sink = io.BytesIO()
    writer = None
    for table in tables:
        if writer is None:
            repetitive = [field.name for field in table.schema if field.name == "cluster" or _is_text(field.type)]
            writer = pq.ParquetWriter(sink, table.schema, use_dictionary=repetitive, store_schema=False)
        writer.write_table(table)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()
    if writer:
        writer.close()
    yield sink.getvalue()


def _json(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for position, objects in enumerate(parallel.stream(_json_objects, tables)):
        if position == 0:
            yield b"[" + objects.removeprefix(b",")
        else:
            yield objects
    yield b"]"


def _json_objects(table: pa.Table) -> bytes:
    """Each row as a comma and an object. Arrow joins the text, which is much faster than a dictionary for each row."""
    pieces = []
    separator = ",{"
    for name, cells in zip(table.column_names, table.columns, strict=True):
        pieces.append(f"{separator}{json.dumps(name)}:")
        pieces.append(_json_values(cells).fill_null("null"))
        separator = ","
    objects = pc.binary_join_element_wise(*pieces, "}", "").combine_chunks()
    _validity, _offsets, text = objects.buffers()
    length = pc.sum(pc.binary_length(objects)).as_py()
    return text[:length].to_pybytes()


def _json_values(cells: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if is_list(cells.type):
        return _json_dumps(cells)
    if is_time(cells.type):
        return _map_distinct(cells.cast(pa.string()), _json_dumps)
    if _is_text(cells.type):
        return _map_distinct(cells, _json_dumps)
    return cells.cast(pa.string())


def _json_dumps(values: pa.Array) -> pa.Array:
    return pa.array(map(json.dumps, values.to_pylist()), pa.string())
