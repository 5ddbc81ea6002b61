"""Datasets: a row in the database, and a Parquet file beside the original upload. They never change."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from rowkin.features.columns import Column
from rowkin.features.source import Source, batch_rows
from rowkin_store import jobs, litter, tables
from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, Now, page
from rowkin_store.problems import Fault, Refusal, not_found
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.ingest import Ingested


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    rows: int
    created_at: datetime
    notes: list[str] = Field(description="What was decided in reading the file.")
    columns: list[Column]


class StoredDataset(Dataset):
    rules: dict[str, ColumnRule]
    prefix: str

    def source(self, blobs: Blobs) -> Source:
        """Each row group is cut into the same batches whichever rows are asked for, and only those are read."""

        def batches(names: list[str], rows: slice = slice(0, self.rows)) -> Iterator[pa.RecordBatch]:
            with blobs.open(f"{self.prefix}/table.parquet") as file:
                parquet, start = pq.ParquetFile(file, pre_buffer=False), 0
                for group in range(parquet.num_row_groups):
                    count = parquet.metadata.row_group(group).num_rows
                    if rows.start < start + count and start < rows.stop:
                        table = parquet.read_row_group(group, names, use_threads=False).select(names)
                        wanted = table[max(0, rows.start - start) : rows.stop - start]
                        yield from wanted.to_batches(-(-count // -(-count // batch_rows(len(names)))))
                    start += count

        return Source(self.columns, self.rows, batches)


def store_files(blobs: Blobs, prefix: str, table: Path, originals: list[Path]) -> None:
    blobs.move_in(f"{prefix}/table.parquet", table)
    for number, original in enumerate(originals):
        blobs.move_in(f"{prefix}/original{number or ''}", original)


def create(connection: Connection, workspace: str, dataset_id: str, name: str, prefix: str, read: Ingested) -> str:
    values = {"id": dataset_id, "workspace": workspace, "name": name, "prefix": prefix, **read.model_dump(mode="json")}
    connection.execute(tables.datasets.insert().values(**values, created_at=Now()))
    return dataset_id


def get(connection: Connection, workspace: str, dataset_id: str) -> StoredDataset:
    row = connection.execute(sa.select(tables.datasets).filter_by(workspace=workspace, id=dataset_id)).first()
    if row is None:
        raise not_found("dataset", dataset_id)
    return StoredDataset.model_validate(row)


def hold_inputs(connection: Connection, job_id: str) -> None:
    """Before a job's results refer to them. A delete locks a dataset and then its jobs, so this must go first too."""
    inputs = sa.select(tables.job_inputs.c.dataset_id).filter_by(job_id=job_id)
    held = sa.select(tables.datasets.c.id).where(tables.datasets.c.id.in_(inputs))
    connection.execute(held.with_for_update(read=True, key_share=True))


def listed(connection: Connection, workspace: str, size: int, token: str | None) -> tuple[list[Dataset], str | None]:
    rows, following = page(connection, sa.select(tables.datasets).filter_by(workspace=workspace), size, token)
    return [Dataset.model_validate(row) for row in rows], following


def delete(connection: Connection, workspace: str, dataset_id: str, cascade: bool) -> None:
    """Without `cascade`, only the jobs that failed or were cancelled go with it."""
    owned = sa.select(tables.datasets.c.prefix).filter_by(workspace=workspace, id=dataset_id)
    if (prefix := connection.scalar(owned.with_for_update())) is None:
        raise not_found("dataset", dataset_id)
    query = sa.select(tables.jobs.c.id, tables.jobs.c.status).join(tables.job_inputs).filter_by(dataset_id=dataset_id)
    users = connection.execute(query.order_by(tables.jobs.c.id)).all()
    if not cascade and (needed := sum(job.status not in ("failed", "cancelled") for job in users)):
        raise Refusal(Fault.CONFLICT, f"{needed} jobs depend on this dataset. Add `cascade=true` to delete them too.")
    for job in users:
        jobs.delete(connection, workspace, job.id)
    connection.execute(tables.datasets.delete().filter_by(id=dataset_id))
    litter.discard(connection, prefix)
