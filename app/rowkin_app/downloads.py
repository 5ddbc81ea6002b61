"""Streams a clustering's labels beside any of the dataset's columns, as CSV, Parquet or JSON."""

import csv
import io
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from rowkin.features.arrow import coded, is_float_list, is_list, is_time
from rowkin.features.columns import Column
from rowkin.features.source import Source
from rowkin.kernels import parallel
from rowkin.results import DROPPED, OUTLIER
from rowkin_app import download_rows
from rowkin_store import clusterings, datasets, pending_deletions
from rowkin_store.database import new_id
from rowkin_store.store import Store

Format = Literal["csv", "parquet", "json"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}
PIECE_BYTES = {"csv": 2**21, "json": 2**21, "parquet": 2**23}
"""As `download_rows` counts them, which is generously. In Parquet each piece is a row group, so they are larger."""
PIECE_COPIES = 2
"""Of a piece's bytes, that are held while it is encoded and sent."""
HOLD_SECONDS = 1200
"""The hold on the blobs is renewed as pieces are taken, and a client is cut off long before it can run out."""
_FORMULA = r"^(?:[=@\t\r]|[+-][\s\S])"
_SIGNED_NUMBER = r"^[+-][\d.]+$"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Download:
    """One caller's download. Its methods block, and it must be closed.

    Each step of opening it returns the memory that the next will hold, for which the caller must first find room.
    """

    def __init__(self, store: Store, workspace: str, clustering_id: str, form: Format) -> None:
        self._store = store
        self._workspace = workspace
        self._clustering_id = clustering_id
        self._form = form
        self._hold_id = new_id("hold")
        self._held_at: float | None = None
        self._files = ExitStack()

    def find(self, entries: list[str], with_names: bool) -> int:
        """Look up what is asked for, and keep it from being deleted. `entries` name the dataset's columns to add."""
        with self._store.database.reading() as connection:
            clustering = clusterings.locate(connection, self._workspace, self._clustering_id)
            dataset = datasets.get(connection, self._workspace, clustering.dataset_id)
            clusters = clusterings.summary(connection, clustering.id) if with_names else None
        self._clustering = clustering
        self._names = None if clusters is None else {one.cluster: one.name for one in clusters}
        self._columns = _wanted_columns(entries, dataset.source(self._store.blobs))
        self._rows = dataset.rows
        self._table_path = dataset.table_path
        self._prefixes = [clustering.prefix, dataset.prefix]
        self._hold()
        with self._store.database.reading() as connection:
            clusterings.locate(connection, self._workspace, self._clustering_id)
        return download_rows.footer_bytes(dataset) if self._columns else 0

    def open(self) -> int:
        """Open the files, so that whatever is wrong with them is known before the reply starts."""
        batches = self._files.enter_context(closing(clusterings.read_labels(self._store.blobs, self._clustering)))
        first = next(batches)
        added_names = [column.name for column in self._columns]
        row_bytes = download_rows.row_bytes_of(["row", *first.schema.names, *added_names])
        if self._names:
            row_bytes += max(len(name.encode()) for name in self._names.values())
        piece_rows = max(download_rows.FEWEST_PIECE_ROWS, PIECE_BYTES[self._form] // row_bytes)
        piece_bytes = piece_rows * row_bytes
        memory = 2 * first.nbytes + PIECE_COPIES * min(piece_rows, self._rows) * row_bytes
        if self._form == "parquet":
            width = first.num_columns + len(self._columns)
            memory += download_rows.FOOTER_ENTRY_BYTES * width * (self._rows // piece_rows)
        extra = None
        if self._columns:
            parquet = self._files.enter_context(self._store.blobs.open_parquet(self._table_path))
            extra = download_rows.pieces_of(parquet, self._columns, piece_bytes)
            memory += download_rows.group_bytes(parquet, self._columns)
        self._pieces = encoded(labelled(chain([first], batches), extra, self._names, piece_rows), self._form)
        return memory

    def next_piece(self) -> bytes | None:
        """None after the last."""
        if self._held_at and time.monotonic() - self._held_at > HOLD_SECONDS / 4:
            self._hold()
        piece = next(self._pieces, None)
        pa.default_memory_pool().release_unused()  # Or each thread would keep the row groups that it has freed.
        return piece

    def close(self) -> None:
        self._pieces = iter(())
        self._files.close()
        if self._held_at:
            with self._store.database.writing() as connection:
                pending_deletions.release(connection, self._hold_id)

    def _hold(self) -> None:
        with self._store.database.writing() as connection:
            pending_deletions.hold(connection, self._hold_id, self._prefixes, HOLD_SECONDS)
        self._held_at = time.monotonic()


def _wanted_columns(entries: list[str], source: Source) -> list[Column]:
    """An entry is a column's name, which may hold commas, or else a list of names. Refuses a name that is not there."""
    known = {column.name for column in source.columns}
    names = []
    for entry in entries:
        names += [entry] if entry in known else entry.split(",")
    return [source.column(name) for name in dict.fromkeys(names)]


def labelled(
    labels: Iterator[pa.RecordBatch],
    extra: Iterator[pa.RecordBatch] | None,
    names: dict[int, str] | None,
    piece_rows: int,
) -> Iterator[pa.Table]:
    """Yield the table to download, in the pieces of `extra`, or without that in pieces of at most `piece_rows`.

    Its columns are `row`, those of the stored `labels`, `name` if the clusters' `names` are given, and those of
    `extra`, which has the same rows as `labels`.
    """
    dictionary = None if names is None else _name_dictionary(names)
    start = 0
    for own, added in _side_by_side(labels, extra, piece_rows):
        columns = {"row": pa.array(np.arange(start, start + len(own)))}
        for name, cells in zip(own.schema.names, own.columns, strict=True):
            columns[name] = _with_gaps_as_null(name, cells)
        if dictionary is not None:
            columns["name"] = pa.DictionaryArray.from_arrays(pc.subtract(columns["cluster"], OUTLIER), dictionary)
        if added is not None:
            _add_columns(columns, added)
        yield pa.table(columns)
        start += len(own)


def _side_by_side(
    labels: Iterator[pa.RecordBatch], extra: Iterator[pa.RecordBatch] | None, piece_rows: int
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch | None]]:
    if extra is None:
        for batch in labels:
            for rows in parallel.slices(len(batch), piece_rows):
                yield batch[rows], None
        return
    waiting = next(labels)
    for added in extra:
        while len(waiting) < len(added):
            waiting = pa.concat_batches([waiting, next(labels)])
        yield waiting[: len(added)], added
        waiting = waiting[len(added) :]


def _with_gaps_as_null(name: str, cells: pa.Array) -> pa.Array:
    """A gap is stored as `DROPPED` in a column of cluster numbers, and as NaN in any other."""
    holds_clusters = name in ("cluster", "previous")
    is_gap = pc.equal(cells, DROPPED) if holds_clusters else pc.is_null(cells, nan_is_null=True)
    return pc.if_else(is_gap, None, cells)


def _name_dictionary(names: dict[int, str]) -> pa.Array:
    """The name of each label from `OUTLIER` up."""
    return pa.array(["outlier", *(names.get(cluster, "") for cluster in range(max(names, default=0) + 1))])


def _add_columns(columns: dict[str, pa.Array], added: pa.RecordBatch) -> None:
    for name, cells in zip(added.column_names, added.columns, strict=True):
        free_name = name
        while free_name in columns:
            free_name += "_data"
        columns[free_name] = cells


def encoded(tables: Iterable[pa.Table], form: Format) -> Iterator[bytes]:
    """Yield the bytes of one file that holds the rows of all the tables."""
    encoders = {"csv": _csv, "parquet": _parquet, "json": _json}
    return encoders[form](tables)


def _in_pairs[Encoded](encode: Callable[[pa.Table], Encoded], tables: Iterable[pa.Table]) -> Iterator[Encoded]:
    """Like `map`, on two threads. More would have each download hold more pieces."""
    remaining = iter(tables)
    while pair := parallel.each(encode, list(islice(remaining, 2))):
        yield from pair


def _is_text(cell_type: pa.DataType) -> bool:
    return pa.types.is_string(cell_type) or pa.types.is_dictionary(cell_type)


def _map_distinct(cells: pa.ChunkedArray, change: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """Apply `change` to text, once for each distinct value of a chunk."""
    return pa.chunked_array(change(chunk.dictionary).take(chunk.indices) for chunk in map(coded, cells.chunks))


def _csv(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    pieces = _in_pairs(lambda table: (table.column_names, _csv_lines(table)), tables)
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
    flat = map(_without_lists, table.columns)
    escaped = [_map_distinct(cells, _escape_formulas) if _is_text(cells.type) else cells for cells in flat]
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)
    pyarrow.csv.write_csv(pa.table(escaped, names=table.column_names), sink, options)
    return sink.getvalue().to_pybytes()


def _without_lists(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_float_list(cells.type):
        return _spelled_vectors(cells)
    return pc.binary_join(cells, "|") if is_list(cells.type) else cells


def _spelled_vectors(vectors: pa.ChunkedArray) -> pa.ChunkedArray:
    """As JSON, which an upload reads as vectors again."""
    numbers = pc.binary_join(vectors.cast(pa.list_(pa.string())), ",")
    return pc.binary_join_element_wise("[", numbers, "]", "")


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
    for position, objects in enumerate(_in_pairs(_json_objects, tables)):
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
    if is_float_list(cells.type):
        return _spelled_vectors(cells)
    if is_list(cells.type):
        return _json_dumps(cells)
    if is_time(cells.type):
        return _map_distinct(cells.cast(pa.string()), _json_dumps)
    if _is_text(cells.type):
        return _map_distinct(cells, _json_dumps)
    return cells.cast(pa.string())


def _json_dumps(values: pa.Array) -> pa.Array:
    return pa.array(map(json.dumps, values.to_pylist()), pa.string())
