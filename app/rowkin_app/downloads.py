"""Streams a clustering's labels beside any of the dataset's columns."""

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
from rowkin.results import DROPPED

Format = Literal["csv", "parquet", "json"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}
ROWS_AT_ONCE = 65_536
_FORMULA, _NUMBER = r"^(?:[=@\t\r]|[+-][\s\S])", r"^[+-][\d.]+$"


def as_uploaded(source: Source, names: list[str]) -> Iterator[pa.RecordBatch]:
    """Whole numbers and days are stored as floats and times, which would not join with the user's own table."""
    whole = {
        name: pa.date32() if source.column(name).holds == "times" else pa.int64()
        for name in names
        if source.column(name).whole
    }
    for batch in source.batches(names):
        yield batch.cast(pa.schema({field.name: whole.get(field.name, field.type) for field in batch.schema}))


def labelled(
    labels: Iterable[pa.RecordBatch], extra: Iterator[pa.RecordBatch] | None, names: dict[int, str] | None
) -> Iterator[pa.Table]:
    start, waiting = 0, list[pa.RecordBatch]()
    for batch in labels:
        columns = {"row": pa.array(np.arange(start, start + len(batch)))}
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            is_gap = (
                pc.equal(cells, DROPPED) if name in ("cluster", "previous") else pc.is_null(cells, nan_is_null=True)
            )
            columns[name] = pc.if_else(is_gap, None, cells)
        if names is not None:
            titles = ["outlier", *(names.get(cluster, "") for cluster in range(max(names, default=0) + 1))]
            columns["name"] = pa.DictionaryArray.from_arrays(pc.add(columns["cluster"], 1), titles)
        if extra is not None:
            while sum(map(len, waiting)) < len(batch):
                waiting.append(next(extra))
            joined = pa.Table.from_batches(waiting)
            waiting = joined[len(batch) :].to_batches()
            for name, cells in zip(joined.column_names, joined[: len(batch)].columns, strict=True):
                while name in columns:
                    name += "_data"
                columns[name] = cells
        start += len(batch)
        yield from (pa.table(columns)[span] for span in parallel.slices(len(batch), ROWS_AT_ONCE))


def encoded(tables: Iterable[pa.Table], form: Format) -> Iterator[bytes]:
    return {"csv": _csv, "parquet": _parquet, "json": _json}[form](tables)


def _each_text(cells: pa.ChunkedArray, change: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """`change` applied to each distinct value once."""
    return pa.chunked_array(change(part.dictionary).take(part.indices) for part in map(coded, cells.chunks))


def _inert(text: pa.Array) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def _csv(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for position, (names, body) in enumerate(
        parallel.stream(lambda table: (table.column_names, _lines(table)), tables)
    ):
        if not position:
            csv.writer(header := io.StringIO(), lineterminator="\n").writerow(_inert(pa.array(names)).to_pylist())
            body = header.getvalue().encode() + body
            yield b"" if body.isascii() else b"\xef\xbb\xbf"  # Without the mark, Excel reads UTF-8 as cp1252.
        yield body


def _lines(table: pa.Table) -> bytes:
    joined = [pc.binary_join(cells, "|") if is_list(cells.type) else cells for cells in table.columns]
    safe = [_each_text(cells, _inert) if _is_text(cells.type) else cells for cells in joined]
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)
    pyarrow.csv.write_csv(pa.table(safe, names=table.column_names), sink := pa.BufferOutputStream(), options)
    return sink.getvalue().to_pybytes()


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_dictionary(kind)


def _parquet(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    sink, writer = io.BytesIO(), None
    for table in tables:
        repeating = [field.name for field in table.schema if field.name == "cluster" or _is_text(field.type)]
        writer = writer or pq.ParquetWriter(sink, table.schema, use_dictionary=repeating, store_schema=False)
        writer.write_table(table)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()
    if writer:
        writer.close()
    yield sink.getvalue()


def _json(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for position, objects in enumerate(parallel.stream(_objects, tables)):
        yield objects if position else b"[" + objects[1:]
    yield b"]"


def _objects(table: pa.Table) -> bytes:
    """Each row as a comma and an object."""
    parts = []
    for position, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
        parts += [f"{',' if position else ',{'}{json.dumps(name)}:", _json_values(cells).fill_null("null")]
    objects = pc.binary_join_element_wise(*parts, "}", "").combine_chunks()
    return objects.buffers()[2][: pc.sum(pc.binary_length(objects)).as_py()].to_pybytes()


def _json_values(cells: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    def dumped(values: pa.Array) -> pa.Array:
        return pa.array(map(json.dumps, values.to_pylist()), pa.string())

    if is_list(cells.type):
        return dumped(cells)
    if is_time(cells.type):
        return _each_text(cells.cast(pa.string()), dumped)
    return _each_text(cells, dumped) if _is_text(cells.type) else cells.cast(pa.string())
