"""Turns received files into a dataset."""

import os
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import pyarrow as pa

from rowkin.errors import InvalidInput
from rowkin_store import datasets, litter
from rowkin_store.database import Connection, new_id
from rowkin_store.idempotency import Attempt
from rowkin_store.problems import Fault, Refusal
from rowkin_store.reading.columns.gaps import GAPS
from rowkin_store.reading.columns.rule import CATEGORY
from rowkin_store.reading.ingest import Ingested, ingest_table
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.raw_table import RawTable
from rowkin_store.settings import Settings
from rowkin_store.store import Store

SCRATCH = "uploads"
ABANDONED_SECONDS = 6 * 3600
_STORED = {"numbers": pa.float64(), "text": CATEGORY, "times": pa.timestamp("us"), "items": pa.list_(pa.string())}


def scratch(settings: Settings) -> tempfile.TemporaryDirectory[str]:
    """A folder for one upload, named for this process so that it can be cleared if the process is killed."""
    return tempfile.TemporaryDirectory(prefix=f"{socket.gethostname()}@{os.getpid()}@", dir=settings.folder(SCRATCH))


def is_abandoned(folder: Path) -> bool:
    host, process, *_ = (*folder.name.split("@"), "")
    is_orphan = host == socket.gethostname() and not psutil.pid_exists(int(process))
    return is_orphan or time.time() - folder.stat().st_mtime > 4 * ABANDONED_SECONDS


def assemble(store: Store, attempt: Attempt, name: str, part_ids: list[str]) -> str:
    """Each column's kind is decided anew, from all the parts."""
    with store.database.reading() as connection:
        parts = [datasets.get(connection, attempt.workspace, part_id) for part_id in part_ids]
    names = [column.name for column in parts[0].columns]
    for part in parts:
        if different := sorted({column.name for column in part.columns} ^ set(names)):
            raise InvalidInput(f"The column {different[0]!r} is in only some parts. Give them all the same columns.")
    sources = [part.source(store.blobs) for part in parts]
    types = {}
    for column in names:
        holds = {source.column(column).holds for source in sources if source.column(column).distinct} or {"text"}
        if len(holds) > 1:
            raise InvalidInput(
                f"Column {column!r} holds {' and '.join(sorted(holds))} in its parts. Upload them with `text=`."
            )
        types[column] = _STORED[holds.pop()]

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in (batch for source in sources for batch in source.batches(names)):
            cells = [
                pa.nulls(len(one), kind) if one.null_count == len(one) else one.cast(kind)
                for one, kind in zip(batch.columns, types.values(), strict=True)
            ]
            yield pa.record_batch(cells, names=names)

    with scratch(store.settings) as folder:
        cells, table = RawTable(names, batches, notes=[f"Joined {len(parts)} parts."]), Path(folder, "table")
        read = ingest_table(cells, table, ReadOptions(keep=sorted(GAPS - {""})), store.settings.read_limits)
        # New rows are to be read as the parts' files were.
        read.rules |= {
            column: rule
            for column, rule in parts[0].rules.items()
            if rule.reading != "text" and types[column] != CATEGORY
        }
        return add_dataset(store, attempt, name, read, table, [])


def add_dataset(store: Store, attempt: Attempt, name: str, read: Ingested, table: Path, originals: list[Path]) -> str:
    """The blobs count as litter until the row that owns them commits."""
    dataset_id = new_id("ds")
    prefix = f"{attempt.workspace}/datasets/{dataset_id}"

    def create(connection: Connection) -> str:
        if not litter.keep(connection, prefix):
            raise Refusal(Fault.UNAVAILABLE, "Storing the file took too long. Upload it again.")
        return datasets.create(connection, attempt.workspace, dataset_id, name, prefix, read)

    with store.database.writing() as connection:
        litter.discard(connection, prefix, ABANDONED_SECONDS)
    try:
        datasets.store_files(store.blobs, prefix, table, originals)
    except Exception:
        store.blobs.delete(prefix)
        raise
    made = attempt.commit(store.database, create)
    if made != dataset_id:
        store.blobs.delete(prefix)
    return made
