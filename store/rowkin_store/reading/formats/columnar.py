"""Parquet and Arrow files, whose columns come with types."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rowkin.features.arrow import is_list, is_time
from rowkin_store.reading.formats.arrow_types import (
    CAST_ERRORS,
    Cast,
    casts_for,
    depends_on_cells,
    flat_columns,
    gives_identifiers,
)
from rowkin_store.reading.formats.listing import listed, notes_on_unusable
from rowkin_store.reading.raw_table import Declared, RawTable, rows_per_group

_BUFFER_BYTES = 1 << 16


def open_parquet(path: Path) -> RawTable:
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        width = file.metadata.num_columns
        cells_per_row = _most_cells_per_row(file.metadata)
    # Without a buffer, Arrow reads a row group's column whole, which for vectors may be gigabytes.
    buffering = {"buffer_size": _BUFFER_BYTES, "pre_buffer": False} if cells_per_row > width else {}

    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, **buffering) as file:
            yield from map(_validated, file.iter_batches(rows_per_group(width, cells_per_row)))

    return _raw_table(schema, batches)


def open_arrow(path: Path, is_stream: bool) -> RawTable:
    """Open a file in either of Arrow's IPC formats, the stream or the file with random access."""
    open_reader = pa.ipc.open_stream if is_stream else pa.ipc.open_file

    def batches() -> Iterator[pa.RecordBatch]:
        with pa.memory_map(str(path)) as file:
            reader = open_reader(file)
            stored = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            for batch in filter(len, stored):
                yield from _in_slices(_validated(batch))

    with pa.memory_map(str(path)) as file:
        schema = open_reader(file).schema
    return _raw_table(schema, batches)


def _most_cells_per_row(metadata: pq.FileMetaData) -> int:
    """The mean of the fullest row group, where each item of a list is a cell."""
    lists = [j for j in range(metadata.num_columns) if metadata.schema.column(j).max_repetition_level]
    most_items = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        items = sum(group.column(j).num_values for j in lists)
        most_items = max(most_items, items // max(1, group.num_rows))
    return metadata.num_columns - len(lists) + most_items


def _in_slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """A file may be one large batch, which would be copied whole when it is cast."""
    columns = [cells for _, cells in flat_columns(batch.schema.names, batch.columns)]
    cell_count = sum(len(cells.values if is_list(cells.type) else cells) for cells in columns)
    rows = rows_per_group(len(columns), cell_count // len(batch))
    for start in range(0, len(batch), rows):
        yield batch.slice(start, rows)


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Arrow trusts a file's buffers, so each batch is validated before any of its cells is touched."""
    batch.validate(full=True)
    return batch


def _raw_table(schema: pa.Schema, stored_batches: Callable[[], Iterator[pa.RecordBatch]]) -> RawTable:
    """The table of the file's flat columns, without those that no cast suits."""

    def flat_batches() -> Iterator[list[pa.Array]]:
        for batch in stored_batches():
            yield [cells for _, cells in flat_columns(schema.names, batch.columns)]

    blanks = list(flat_columns(schema.names, [pa.nulls(1, field.type) for field in schema]))
    casts = _choose_casts([blank for _, blank in blanks], flat_batches())
    notes = notes_on_unusable([name for j, (name, _) in enumerate(blanks) if j not in casts], len(blanks))
    names = [blanks[j][0] for j in casts]

    index = [name for name in _pandas_index(schema) if name in names]
    if index:
        notes.append(f"Took pandas' index, {listed(index)}, for the names of the rows. `features.include` can use it.")
    declared = {}
    for position, (j, cast) in enumerate(casts.items()):
        name, blank = blanks[j]
        is_identifier = gives_identifiers(cast) or (name in index and not is_time(blank.type))
        declared[position] = Declared(
            is_duration=pa.types.is_duration(blank.type), kind="identifier" if is_identifier else None
        )

    def batches() -> Iterator[pa.RecordBatch]:
        for columns in flat_batches():
            yield pa.record_batch([cast(columns[j]) for j, cast in casts.items()], names=names)

    return RawTable(names, batches, notes=notes, declared=declared)


def _choose_casts(blanks: list[pa.Array], batches: Iterable[list[pa.Array]]) -> dict[int, Cast]:
    """By position, the best cast that suits all of a column. `blanks` has a null of each column's type.

    The batches are read only for as long as some column's cells may overturn its cast.
    """
    candidates = [_suiting(casts_for(blank.type), blank) for blank in blanks]
    doubtful = [j for j, blank in enumerate(blanks) if depends_on_cells(blank.type)]
    remaining = iter(batches)
    while doubtful and (columns := next(remaining, None)):
        for j in doubtful:
            candidates[j] = _suiting(candidates[j], columns[j])
        doubtful = [j for j in doubtful if candidates[j]]
    return {j: casts[0] for j, casts in enumerate(candidates) if casts}


def _suiting(casts: list[Cast], cells: pa.Array) -> list[Cast]:
    """The casts from the first that suits the cells. Each suits whatever a better one does."""
    for place, cast in enumerate(casts):
        try:
            cast(cells)
        except CAST_ERRORS:
            continue
        return casts[place:]
    return []


def _pandas_index(schema: pa.Schema) -> list[str]:
    """The columns that hold a data frame's index. A plain count of the rows is not stored as a column."""
    try:
        return [entry for entry in schema.pandas_metadata["index_columns"] if isinstance(entry, str)]
    except TypeError, KeyError, json.JSONDecodeError:
        return []
