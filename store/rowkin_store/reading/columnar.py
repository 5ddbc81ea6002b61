"""Parquet and Arrow files, whose columns come with types."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rowkin.arrow import is_list, is_number, is_time, plain_text
from rowkin.errors import InvalidInput
from rowkin_store.reading.cells import Cells, group_rows


def open_parquet(path: Path, notes: list[str]) -> Cells:
    schema = pq.read_schema(path)

    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path) as file:
            yield from _checked(file.iter_batches(group_rows(len(schema))))

    return Cells(schema.names, batches, notes=notes)


def open_arrow(path: Path, is_stream: bool, notes: list[str]) -> Cells:
    def batches() -> Iterator[pa.RecordBatch]:
        with pa.memory_map(str(path)) as file:
            reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
            yield from _checked(reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)))

    with pa.memory_map(str(path)) as file:
        names = (pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)).schema.names
    return Cells(names, batches, notes=notes)


def _checked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        batch.validate(full=True)
        yield pa.record_batch(list(map(_plain, batch.schema.names, batch.columns)), names=batch.schema.names)


def _plain(name: str, cells: pa.Array) -> pa.Array:
    """Numbers, times, lists and declared categories stay; all else becomes text."""
    try:
        if pa.types.is_dictionary(cells.type):
            return plain_text(cells)
        if is_list(cells.type):
            return cells.cast(pa.list_(pa.string()))
        if pa.types.is_duration(cells.type):
            return cells.cast(pa.int64())
        return cells if is_number(cells.type) or is_time(cells.type) else cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise InvalidInput(
            f"Column {name!r} has the type {cells.type}, which is no table cell. Flatten or drop it."
        ) from None
