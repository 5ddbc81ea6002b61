"""Deletes that meet a reader, or another delete."""

from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from rowkin_store import datasets, jobs, pending_deletions, tables
from rowkin_store.database import Now
from tests.servers import empty_store, scalars, until


def test_a_hold_puts_off_a_deletion_until_it_is_released_or_runs_out(store):
    for job in ("held", "expired", "free"):
        store.blobs.put(f"w/{job}/attempt/labels", b"1")
    with store.database.writing() as connection:
        pending_deletions.hold(connection, "reader", ["w/held/attempt"], seconds=100)
        pending_deletions.hold(connection, "killed", ["w/expired/attempt"], seconds=-1)
        for job in ("held", "expired", "free"):
            pending_deletions.schedule(connection, f"w/{job}")
    pending_deletions.delete_due(store.database, store.blobs)
    assert store.blobs.paths("w") == ["w/held/attempt/labels"]
    with store.database.writing() as connection:
        pending_deletions.release(connection, "reader")
    pending_deletions.delete_due(store.database, store.blobs)
    assert store.blobs.paths("w") == scalars(store, sa.select(tables.blob_holds.c.id)) == []


def test_a_cascade_that_meets_the_delete_of_one_of_its_jobs_still_deletes_the_dataset(tmp_path, postgres):
    def cascade():
        with store.database.writing() as connection:
            datasets.delete(connection, "w", "d", cascade=True)

    waiting = sa.text(
        "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    )
    with empty_store(tmp_path, postgres) as store, ThreadPoolExecutor(1) as pool:
        with store.database.writing() as connection:
            empty = {"name": "", "rows": 1, "columns": [], "notes": [], "rules": {}, "prefix": "w/d"}
            connection.execute(tables.datasets.insert().values(id="d", workspace="w", created_at=Now(), **empty))
            job_ids = [jobs.submit(connection, "w", {"kind": "sweep"}, ["d"], "short", max_queued=9) for _ in range(2)]
        with store.database.writing() as connection:
            jobs.delete(connection, "w", job_ids[0])
            deletion = pool.submit(cascade)
            until(lambda: scalars(store, waiting))
        deletion.result()
        assert scalars(store, sa.select(tables.datasets.c.id).union(sa.select(tables.jobs.c.id))) == []
