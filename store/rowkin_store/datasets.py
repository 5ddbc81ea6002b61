"""Datasets: a row in the database, and a Parquet file beside the original upload. They never change."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from rowkin.errors import TooLarge
from rowkin.features.columns import Column
from rowkin.features.source import Source, batch_rows, width_of
from rowkin_store import idempotency, jobs, pending_deletions, tables
from rowkin_store.blobs import Blobs
from rowkin_store.clusterings import ClusteringRow
from rowkin_store.database import Connection, Now
from rowkin_store.paging import page
from rowkin_store.problems import Fault, Refusal, not_found
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.ingest import Ingested

TABLE_FILE = "table.parquet"
ColumnReader = Callable[[pa.Array], pa.Array]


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

    @property
    def table_path(self) -> str:
        return f"{self.prefix}/{TABLE_FILE}"

    @property
    def stored_columns(self) -> list[Column]:
        """The columns, with what the Parquet file `holds`. The rest of their profiles is of the values as meant."""
        meanings = (self.rules[column.name].meaning for column in self.columns)
        return [
            column.model_copy(update={"holds": meaning.stored}) if meaning else column
            for column, meaning in zip(self.columns, meanings, strict=True)
        ]

    def source(self, blobs: Blobs) -> Source:
        """The table as the core reads it. Only the row groups and columns that are asked for are fetched."""
        return self._source(blobs, self.columns, self._interpreters())

    def stored_source(self, blobs: Blobs) -> Source:
        """The table before its codes, ticks and answers are given their meaning."""
        return self._source(blobs, self.stored_columns, {})

    def source_read_as(self, fit: StoredDataset, features: Collection[str], blobs: Blobs) -> Source:
        """The table with these `features` read as they were in `fit`, whatever its own rows would suggest."""
        readers = self._interpreters() | {name: fit.rules[name].adopt for name in features}
        return self._source(blobs, self.columns_read_as(fit, features), readers)

    def columns_read_as(self, fit: StoredDataset, features: Collection[str]) -> list[Column]:
        """The columns of `source_read_as`."""
        columns = []
        for column, stored in zip(self.columns, self.stored_columns, strict=True):
            meaning = fit.rules[column.name].meaning if column.name in features else None
            if meaning and meaning.gives_text and stored.holds in ("numbers", "text"):
                columns.append(column.model_copy(update={"holds": "text"}))
            else:
                columns.append(stored if column.name in features else column)
        return columns

    def _interpreters(self) -> dict[str, ColumnReader]:
        return {name: rule.interpret for name, rule in self.rules.items() if rule.meaning}

    def _source(self, blobs: Blobs, columns: list[Column], readers: dict[str, ColumnReader]) -> Source:
        def batches(names: list[str], rows: slice = slice(0, self.rows)) -> Iterator[pa.RecordBatch]:
            with blobs.open_parquet(self.table_path) as parquet:
                for batch in _read_batches(parquet, names, rows, batch_rows(width_of(columns, names))):
                    yield _read_with(readers, batch)

        return Source(columns, self.rows, batches)


def _read_with(readers: dict[str, ColumnReader], batch: pa.RecordBatch) -> pa.RecordBatch:
    names = batch.schema.names
    if readers.keys().isdisjoint(names):
        return batch
    cells = zip(names, batch.columns, strict=True)
    return pa.record_batch([readers[name](values) if name in readers else values for name, values in cells], names)


def _read_batches(parquet: pq.ParquetFile, names: list[str], rows: slice, size: int) -> Iterator[pa.RecordBatch]:
    """The size of a row group's batches does not depend on which of its rows are asked for."""
    group_start = 0
    for group in range(parquet.num_row_groups):
        group_rows = parquet.metadata.row_group(group).num_rows
        if rows.start < group_start + group_rows and group_start < rows.stop:
            table = parquet.read_row_group(group, names, use_threads=False).select(names)
            wanted = table[max(0, rows.start - group_start) : rows.stop - group_start]
            batch_count = math.ceil(group_rows / size)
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
    profile["profile_bytes"] = ingested.profile_bytes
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


def fit_id(connection: Connection, clustering: ClusteringRow) -> str:
    """The dataset that a clustering's model was fitted on, by whose rules new rows are read."""
    if clustering.kind != "assign":
        return clustering.dataset_id
    return fit_id_among(connection.scalars(_input_ids(clustering.job_id)), clustering.dataset_id)


def fit_id_among(input_ids: Iterable[str], assigned_id: str) -> str:
    """An `assign` job's inputs are the dataset that it places and the fit's, which may be the same."""
    return next((one for one in input_ids if one != assigned_id), assigned_id)


def get_json(connection: Connection, workspace: str, dataset_id: str) -> str:
    """The `Dataset` as the API sends it. Raises a `Refusal` if the workspace has none such."""
    row = connection.execute(_unparsed("columns").filter_by(workspace=workspace, id=dataset_id)).first()
    if row is None:
        raise not_found("dataset", dataset_id)
    return _as_json(row, "columns")


def list_json(connection: Connection, workspace: str, size: int, token: str | None) -> tuple[list[str], str | None]:
    """Return a page of the workspace's datasets, newest first and as `get_json` does, and the token of the next."""
    owned = _unparsed("columns").filter_by(workspace=workspace)
    rows, next_token = page(connection, owned, tables.datasets.c.profile_bytes, size, token)
    return [_as_json(row, "columns") for row in rows], next_token


def inputs_json(connection: Connection, job_id: str) -> dict[str, str]:
    """The JSON of each `StoredDataset` that a job depends on, by id."""
    query = _unparsed("columns", "rules").where(tables.datasets.c.id.in_(_input_ids(job_id)))
    return {row.id: _as_json(row, "columns", "rules", prefix=row.prefix) for row in connection.execute(query)}


def input_cells(connection: Connection, job_id: str) -> int:
    """Rows times columns, over the datasets that a job depends on."""
    cells = tables.datasets.c.rows * sa.func.json_array_length(tables.datasets.c["columns"])
    return sum(connection.scalars(sa.select(cells).where(tables.datasets.c.id.in_(_input_ids(job_id)))))


def _unparsed(*names: str) -> sa.Select[Any]:
    """Selects datasets with these parts of their profiles as text. A wide table's takes long to parse."""
    small = tables.datasets.c["id", "name", "rows", "created_at", "notes", "prefix"]
    return sa.select(*small, *(sa.cast(tables.datasets.c[name], sa.Text).label(name) for name in names))


def _as_json(row: sa.Row[Any], *unparsed: str, **more: str) -> str:
    heading = Dataset.model_validate({**row._mapping, "columns": []}).model_dump_json(exclude={"columns"})
    texts = {name: row._mapping[name] for name in unparsed} | {name: json.dumps(value) for name, value in more.items()}
    members = "".join(f',"{name}":{text}' for name, text in texts.items())
    return f"{heading.removesuffix('}')}{members}}}"


def check_listed(connection: Connection, workspace: str, dataset_ids: Collection[str], max_bytes: int) -> None:
    """Refuse a list with an unknown dataset, or whose profiles come to over `max_bytes`. No profile is read."""
    check_profile_bytes(sum(profile_sizes(connection, workspace, dataset_ids)), max_bytes)


def profile_sizes(connection: Connection, workspace: str, dataset_ids: Collection[str]) -> list[int]:
    """The bytes of each dataset's profile. Raises a `Refusal` if the workspace lacks one of them."""
    query = sa.select(*tables.datasets.c["id", "profile_bytes"]).filter_by(workspace=workspace)
    sizes = {
        row.id: row.profile_bytes for row in connection.execute(query.where(tables.datasets.c.id.in_(dataset_ids)))
    }
    for dataset_id in dataset_ids:
        if dataset_id not in sizes:
            raise not_found("dataset", dataset_id)
    return [sizes[dataset_id] for dataset_id in dataset_ids]


def check_profile_bytes(profile_bytes: int, max_bytes: int) -> None:
    if profile_bytes > max_bytes:
        raise TooLarge(
            f"The profiles of the columns come to {profile_bytes:,} bytes; the limit is {max_bytes:,}. "
            "Use fewer tables or columns at once."
        )


def lock_inputs(connection: Connection, job_id: str) -> None:
    """Keep a job's datasets from being deleted during a transaction that stores results which refer to them.

    A delete locks a dataset and then its jobs. Call this before locking the job, or the two could deadlock.
    """
    inputs = sa.select(tables.datasets.c.id).where(tables.datasets.c.id.in_(_input_ids(job_id)))
    connection.execute(inputs.with_for_update(read=True, key_share=True))


def _input_ids(job_id: str) -> sa.Select[str]:
    return sa.select(tables.job_inputs.c.dataset_id).filter_by(job_id=job_id)


def delete(connection: Connection, workspace: str, dataset_id: str, cascade: bool) -> None:
    """Delete a dataset and its jobs. Without `cascade`, refuse unless each of them failed or was cancelled."""
    owned = sa.select(tables.datasets.c.prefix).filter_by(workspace=workspace, id=dataset_id)
    prefix = connection.scalar(owned.with_for_update())
    if prefix is None:
        raise not_found("dataset", dataset_id)
    query = sa.select(tables.jobs.c.id, tables.jobs.c.status).join(tables.job_inputs).filter_by(dataset_id=dataset_id)
    # The lock waits for any delete of one of these jobs, which is then left out.
    dependents = connection.execute(query.order_by(tables.jobs.c.id).with_for_update(of=tables.jobs)).all()
    blocking = [job for job in dependents if job.status not in ("failed", "cancelled")]
    if blocking and not cascade:
        detail = f"{len(blocking)} jobs depend on this dataset. Add `cascade=true` to delete them too."
        raise Refusal(Fault.CONFLICT, detail)
    for job in dependents:
        jobs.delete(connection, workspace, job.id)
    connection.execute(tables.datasets.delete().filter_by(id=dataset_id))
    idempotency.forget(connection, dataset_id)
    pending_deletions.schedule(connection, prefix)
