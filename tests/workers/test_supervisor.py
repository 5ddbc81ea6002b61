"""The commit of a result under races that are too brief to meet through the API."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from rowkin_store import clusterings, datasets, jobs, tables, tasks
from rowkin_store.database import Now
from rowkin_workers.orders import Answer
from rowkin_workers.supervisor import Supervisor, _Attempt
from tests.servers import empty_store, scalars, until


@pytest.fixture
def store(tmp_path, postgres):
    with empty_store(tmp_path, postgres) as store:
        yield store


@pytest.fixture
def commit(store):
    """Stores the result of a running job on the dataset `d`."""
    with store.database.writing() as connection:
        empty = {"name": "", "rows": 1, "columns": [], "notes": [], "rules": {}, "prefix": "w/d"}
        connection.execute(tables.datasets.insert().values(id="d", workspace="w", created_at=Now(), **empty))
        job_id = jobs.submit(connection, "w", {"kind": "sweep"}, ["d"], "short", max_queued=9)
        claim = tasks.claim(connection, connection.scalar(sa.select(tables.tasks.c.id)), lease_seconds=30)
    rows = {"clusterings": [("c", "w", job_id, "d", 0, "a", "a", 2, 0, "{}", "{}", None)]}
    answer = Answer(result="{}", rows=json.dumps(rows))
    supervisor = Supervisor(store, dispatcher=None, compute=None, stopping=threading.Event())
    return lambda: supervisor._commit(_Attempt(claim, plan=None, is_long=False), answer)


def blocked_backend(store):
    """Waits until a Postgres backend is waiting for a lock, and returns its pid."""
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    return until(lambda: scalars(store, sa.text(waiting)))[0]


def test_a_cascade_that_meets_a_commit_waits_for_it(store, commit, monkeypatch):
    def delete():
        with store.database.writing() as connection:
            datasets.delete(connection, "w", "d", cascade=True)

    def save_late(*arguments, save=clusterings.save):
        deletions.append(pool.submit(delete))
        blocked_backend(store)
        save(*arguments)

    monkeypatch.setattr(clusterings, "save", save_late)
    with ThreadPoolExecutor(2) as pool:
        deletions = []
        commit()
    assert [deletion.result() for deletion in deletions] == [None]
    assert scalars(store, sa.select(tables.datasets.c.id)) == []


def test_a_cancelled_copy_is_tried_again(store, commit):
    with ThreadPoolExecutor(1) as pool, store.database.writing() as connection:
        connection.exec_driver_sql("LOCK TABLE clusterings")
        pool.submit(commit)
        connection.exec_driver_sql(f"SELECT pg_cancel_backend({blocked_backend(store)})")
    assert scalars(store, sa.select(tables.jobs.c.status)) == ["succeeded"]
