"""Joins datasets that have the same columns, one below another, into a new dataset."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.source import Source
from rowkin_store import datasets, uploads
from rowkin_store.datasets import StoredDataset
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.reading.columns.gaps import GAPS
from rowkin_store.reading.columns.rule import CATEGORY
from rowkin_store.reading.ingest import ingest_table
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.raw_table import Declared, RawTable
from rowkin_store.store import Store

_STORED_TYPES = {
    "numbers": pa.float64(),
    "text": CATEGORY,
    "times": pa.timestamp("us"),
    "items": pa.list_(pa.string()),
    "vectors": pa.list_(pa.float64()),
}


def assemble(store: Store, request: IdempotentRequest, name: str, part_ids: list[str]) -> str:
    """Join the parts in order, and return the new dataset's id. Each column's kind is decided anew from them all."""
    with store.database.reading() as connection:
        parts = [datasets.get(connection, request.workspace, part_id) for part_id in part_ids]
    _check_size(store, parts)
    sources = [part.source(store.blobs) for part in parts]
    types = {column: _common_type(sources, column) for column in _common_columns(sources)}
    joined = RawTable(
        list(types),
        partial(_joined_batches, sources, types),
        notes=[f"Joined {len(parts)} parts."],
        declared={j: _declared(sources, column) for j, column in enumerate(types)},
    )
    # The parts' gaps are null already, so text that is spelled like a gap was kept on purpose.
    options = ReadOptions(keep=sorted(GAPS - {""}))
    with uploads.scratch(store.settings) as folder:
        table = Path(folder, "table")
        ingested = ingest_table(joined, table, options, store.settings.read_limits)
        # New rows are to be read as the parts' files were.
        for column, rule in parts[0].rules.items():
            if rule.reading != "text" and types[column] != CATEGORY:
                ingested.rules[column] = rule
        return uploads.add_dataset(store, request, name, ingested, table, originals=[])


def _check_size(store: Store, parts: list[StoredDataset]) -> None:
    """A part may be listed many times, so a small request could otherwise fill the disk."""
    limits = store.settings
    cells = sum(part.rows * len(part.columns) for part in parts)
    if cells > limits.max_cells:
        raise TooLarge(f"The parts have {cells:,} cells; the limit is {limits.max_cells:,}. Join fewer.")
    size = 0
    for path, times in Counter(part.table_path for part in parts).items():
        with store.blobs.open(path) as file:
            size += times * file.size()
    if size > limits.max_decompressed_bytes:
        raise TooLarge(f"The parts have {size:,} bytes; the limit is {limits.max_decompressed_bytes:,}. Join fewer.")


def _common_columns(sources: list[Source]) -> list[str]:
    """The names of the columns, in the first part's order."""
    names = [column.name for column in sources[0].columns]
    for source in sources:
        unshared = {column.name for column in source.columns} ^ set(names)
        if unshared:
            raise InvalidInput(f"The column {min(unshared)!r} is in only some parts. Give them all the same columns.")
    return names


def _common_type(sources: list[Source], name: str) -> pa.DataType:
    """A part in which the column is empty has no say."""
    columns = [source.column(name) for source in sources]
    holds = sorted({column.holds for column in columns if column.distinct})
    if len(holds) > 1:
        raise InvalidInput(f"Column {name!r} holds {' and '.join(holds)} in its parts. Upload them with `text=`.")
    return _STORED_TYPES[holds[0] if holds else "text"]


def _declared(sources: list[Source], name: str) -> Declared:
    """What the first part says of the column. Plain numbers may be in any unit, so they join no durations."""
    columns = [source.column(name) for source in sources]
    are_durations = {column.duration for column in columns if column.distinct}
    if len(are_durations) > 1:
        raise InvalidInput(f"Column {name!r} holds durations in only some parts. Upload all with durations, or none.")
    return Declared(label=columns[0].label, unit=columns[0].unit, is_duration=True in are_durations)


def _joined_batches(sources: list[Source], types: dict[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
    names = list(types)
    for source in sources:
        for batch in source.batches(names):
            columns = [_cast(cells, wanted) for cells, wanted in zip(batch.columns, types.values(), strict=True)]
            yield pa.record_batch(columns, names=names)


def _cast(cells: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Cells that are all null may be of a type that Arrow cannot cast to the wanted one."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), wanted)
    return cells.cast(wanted)
