"""Keeps the batches of a slow parser in an Arrow file, since a table is read more than once."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from rowkin.errors import TooLarge
from rowkin_store.reading.options import ReadLimits


def spooled(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, path: Path, limits: ReadLimits
) -> Callable[[], Iterator[pa.RecordBatch]]:
    """Write the batches beside `path`, and return a function that reads them from the start."""
    spool = str(path.with_suffix(".spool"))
    with pa.OSFile(spool, "wb") as file, pa.ipc.new_stream(file, schema) as writer:
        for batch in batches:
            writer.write(batch)
            if file.tell() > limits.max_decompressed_bytes:
                raise TooLarge(f"The table unpacks to over {limits.max_decompressed_bytes:,} bytes. Upload less of it.")

    def read() -> Iterator[pa.RecordBatch]:
        with pa.OSFile(spool) as file:
            yield from pa.ipc.open_stream(file)

    return read
