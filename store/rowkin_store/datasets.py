"""Datasets: a row in the database, and a Parquet file beside the original upload. They never change."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from rowkin.features.columns import Column
from rowkin.features.source import Source, batch_rows
from rowkin_store import jobs, pending_deletions, tables
from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, Now, page
from rowkin_store.problems import Fault, Refusal, not_found
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.ingest import Ingested

TABLE_FILE = "table.parquet"


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    rows: int
    created_at: datetime
    notes: list[str] = Field(description="What was decided in reading the file.")
    columns: list[Column]


class StoredDataset(Dataset):
    """A dataset with what the API does not show: how each column was read, and the prefix of its blobs."""

    rules: dict[str, ColumnRule]
    prefix: str

    def source(self, blobs: Blobs) -> Source:
        """The table as the core reads it. Only the row groups and columns that are asked for are fetched."""

        def batches(names: list[str], rows: slice = slice(0, self.rows)) -> Iterator[pa.RecordBatch]:
            with blobs.open(f"{self.prefix}/{TABLE_FILE}") as file:
                yield from _read_batches(pq.ParquetFile(file, pre_buffer=False), names, rows)

        return Source(self.columns, self.rows, batches)


def _read_batches(parquet: pq.ParquetFile, names: list[str], rows: slice) -> Iterator[pa.RecordBatch]:
    """The size of a row group's batches does not depend on which of its rows are asked for."""
    group_start = 0
    for group in range(parquet.num_row_groups):
        group_rows = parquet.metadata.row_group(group).num_rows
        if rows.start < group_start + group_rows and group_start < rows.stop:
            table = parquet.read_row_group(group, names, use_threads=False).select(names)
            wanted = table[max(0, rows.start - group_start) : rows.stop - group_start]
            batch_count = math.ceil(group_rows / batch_rows(len(names)))
            yield from wanted.to_batches(math.ceil(group_rows / batch_count))
        group_start += group_rows


def store_files(blobs: Blobs, prefix: str, table: Path, originals: list[Path]) -> None:
    """Move a dataset's Parquet file, and the uploads that it was read from, into the blobs under `prefix`."""
    blobs.move_in(f"{prefix}/{TABLE_FILE}", table)
    for number, original in enumerate(originals):
        name = f"original{number}" if number else "original"
        blobs.move_in(f"{prefix}/{name}", original)


def create(connection: Connection, workspace: str, dataset_id: str, name: str, prefix: str, ingested: Ingested) -> None:
    """Insert the row of a dataset whose files are already under `prefix`."""
    profile = ingested.model_dump(mode="json")
    connection.execute(
        tables.datasets.insert().values(
            id=dataset_id, workspace=workspace, name=name, prefix=prefix, created_at=Now(), **profile
        )
    )


def get(connection: Connection, workspace: str, dataset_id: str) -> StoredDataset:
    """Raises a `Refusal` if the workspace has no such dataset."""
    row = connection.execute(sa.select(tables.datasets).filter_by(workspace=workspace, id=dataset_id)).first()
    if row is None:
        raise not_found("dataset", dataset_id)
    return StoredDataset.model_validate(row)


def inputs_of(connection: Connection, workspace: str, job_id: str) -> dict[str, StoredDataset]:
    """The datasets that a job depends on, by id."""
    ids = connection.scalars(_input_ids(job_id)).all()
    return {dataset_id: get(connection, workspace, dataset_id) for dataset_id in ids}


def lock_inputs(connection: Connection, job_id: str) -> None:
    """Keep a job's datasets from being deleted during a transaction that stores results which refer to them.

    A delete locks a dataset and then its jobs. Call this before locking the job, or the two could deadlock.
    """
    inputs = sa.select(tables.datasets.c.id).where(tables.datasets.c.id.in_(_input_ids(job_id)))
    connection.execute(inputs.with_for_update(read=True, key_share=True))


def _input_ids(job_id: str) -> sa.Select[str]:
    return sa.select(tables.job_inputs.c.dataset_id).filter_by(job_id=job_id)


def list_page(connection: Connection, workspace: str, size: int, token: str | None) -> tuple[list[Dataset], str | None]:
    """Return a page of the workspace's datasets, newest first, and the token of the next."""
    rows, next_token = page(connection, sa.select(tables.datasets).filter_by(workspace=workspace), size, token)
    return [Dataset.model_validate(row) for row in rows], next_token


def delete(connection: Connection, workspace: str, dataset_id: str, cascade: bool) -> None:
    """Delete a dataset and its jobs. Without `cascade`, refuse unless each of them failed or was cancelled."""
    owned = sa.select(tables.datasets.c.prefix).filter_by(workspace=workspace, id=dataset_id)
    prefix = connection.scalar(owned.with_for_update())
    if prefix is None:
        raise not_found("dataset", dataset_id)
    query = sa.select(tables.jobs.c.id, tables.jobs.c.status).join(tables.job_inputs).filter_by(dataset_id=dataset_id)
    dependents = connection.execute(query.order_by(tables.jobs.c.id)).all()
    blocking = [job for job in dependents if job.status not in ("failed", "cancelled")]
    if blocking and not cascade:
        detail = f"{len(blocking)} jobs depend on this dataset. Add `cascade=true` to delete them too."
        raise Refusal(Fault.CONFLICT, detail)
    for job in dependents:
        jobs.delete(connection, workspace, job.id)
    connection.execute(tables.datasets.delete().filter_by(id=dataset_id))
    pending_deletions.schedule(connection, prefix)
