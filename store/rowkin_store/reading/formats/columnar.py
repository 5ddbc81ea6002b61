"""Parquet and Arrow files, whose columns come with types."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rowkin.errors import InvalidInput
from rowkin.features.arrow import is_float_list, is_list, is_number, is_time, plain_text
from rowkin.features.durations import in_seconds
from rowkin_store.reading.raw_table import Declared, RawTable, rows_per_group


def open_parquet(path: Path) -> RawTable:
    schema = pq.read_schema(path)

    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path) as file:
            yield from _checked(file.iter_batches(rows_per_group(len(schema))))

    return _raw_table(schema, batches)


def open_arrow(path: Path, is_stream: bool) -> RawTable:
    """Open a file in either of Arrow's IPC formats, the stream or the file with random access."""
    open_reader = pa.ipc.open_stream if is_stream else pa.ipc.open_file

    def batches() -> Iterator[pa.RecordBatch]:
        with pa.memory_map(str(path)) as file:
            reader = open_reader(file)
            if is_stream:
                yield from _checked(reader)
            else:
                yield from _checked(map(reader.get_batch, range(reader.num_record_batches)))

    with pa.memory_map(str(path)) as file:
        schema = open_reader(file).schema
    return _raw_table(schema, batches)


def _raw_table(schema: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]]) -> RawTable:
    durations = [j for j, field in enumerate(schema) if pa.types.is_duration(field.type)]
    return RawTable(schema.names, batches, declared=dict.fromkeys(durations, Declared(is_duration=True)))


def _checked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Arrow trusts a file's buffers, so each batch is validated before any of its cells is touched."""
    for batch in batches:
        batch.validate(full=True)
        names = batch.schema.names
        columns = [_as_supported_type(name, cells) for name, cells in zip(names, batch.columns, strict=True)]
        yield pa.record_batch(columns, names=names)


def _as_supported_type(name: str, cells: pa.Array) -> pa.Array:
    """Numbers, times, lists and declared categories stay, durations become seconds, and all else becomes text."""
    if is_number(cells.type) or is_time(cells.type):
        return cells
    try:
        if pa.types.is_dictionary(cells.type):
            return plain_text(cells)
        if is_float_list(cells.type):
            return cells.cast(pa.list_(pa.float64() if cells.type.value_type == pa.float64() else pa.float32()))
        if is_list(cells.type):
            return cells.cast(pa.list_(pa.string()))
        if pa.types.is_duration(cells.type):
            return in_seconds(cells)
        return cells.cast(pa.string())
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        raise InvalidInput(
            f"Column {name!r} has the type {cells.type}, which is no table cell. Flatten or drop it."
        ) from None
