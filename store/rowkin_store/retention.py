"""Deletes the jobs and datasets that are past the retention period."""

import sqlalchemy as sa

from rowkin_store import datasets, jobs, tables
from rowkin_store.database import SECONDS_PER_DAY, Connection, Now

BATCH_SIZE = 1000


def delete_older_than(connection: Connection, days: float) -> None:
    """Delete a batch of the jobs that ended over `days` ago, and then of the datasets that old which no job uses.

    Rows that another process has locked are left for the next call.
    """
    cutoff = Now() - days * SECONDS_PER_DAY
    old_jobs = sa.select(tables.jobs.c.workspace, tables.jobs.c.id).where(tables.jobs.c.finished_at < cutoff)
    for job in connection.execute(old_jobs.limit(BATCH_SIZE).with_for_update(skip_locked=True)).all():
        jobs.delete(connection, job.workspace, job.id)

    in_use = sa.select(tables.job_inputs.c.dataset_id)
    old_datasets = sa.select(tables.datasets.c.workspace, tables.datasets.c.id).where(
        tables.datasets.c.created_at < cutoff, tables.datasets.c.id.not_in(in_use)
    )
    for dataset in connection.execute(old_datasets.limit(BATCH_SIZE).with_for_update(skip_locked=True)).all():
        datasets.delete(connection, dataset.workspace, dataset.id, cascade=False)
