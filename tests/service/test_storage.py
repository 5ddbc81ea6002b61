"""The store under races and refusals that are too brief to meet through the API."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from rowkin_store import clusterings, datasets, jobs, litter, schema, tables, tasks
from rowkin_store.database import Now
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from rowkin_workers.broker import celery_app
from rowkin_workers.orders import Answer
from rowkin_workers.supervisor import Supervisor
from tests.servers import until


@pytest.fixture
def store(tmp_path, postgres):
    store = Store.open(Settings(data_dir=tmp_path, database_url=postgres.new_database()))
    schema.migrate(store.database)
    yield store
    store.database.engine.dispose()


@pytest.fixture
def commit(store):
    """Stores the result of a running job on the dataset `d`."""
    with store.database.writing() as connection:
        empty = {"name": "", "rows": 1, "columns": [], "notes": [], "rules": {}, "prefix": "w/d"}
        connection.execute(tables.datasets.insert().values(id="d", workspace="w", created_at=Now(), **empty))
        job_id = jobs.submit(connection, "w", {"kind": "sweep"}, ["d"], "short", 9)
        claim = tasks.claim(connection, connection.scalar(sa.select(tables.tasks.c.id)), 30)
    answer = Answer(result="{}", rows={"clusterings": [("c", "w", job_id, "d", 0, "a", "a", 2, 0, "{}", "{}")]})
    return lambda: Supervisor(store, None, None, threading.Event())._commit(claim, answer, [])


def values(store, query):
    with store.database.reading() as connection:
        return connection.scalars(query).all()


def blocked(store):
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    return until(lambda: values(store, sa.text(waiting)))[0]


def test_a_cascade_that_meets_a_commit_waits_for_it(store, commit, monkeypatch):
    def delete():
        with store.database.writing() as connection:
            datasets.delete(connection, "w", "d", cascade=True)

    def save_late(*arguments, save=clusterings.save):
        deletions.append(pool.submit(delete))
        blocked(store)
        save(*arguments)

    monkeypatch.setattr(clusterings, "save", save_late)
    with ThreadPoolExecutor(2) as pool:
        deletions = []
        commit()
    assert [deletion.result() for deletion in deletions] == [None]
    assert values(store, sa.select(tables.datasets.c.id)) == []


def test_a_cancelled_copy_is_tried_again(store, commit):
    with ThreadPoolExecutor(1) as pool, store.database.writing() as connection:
        connection.exec_driver_sql("LOCK TABLE clusterings")
        pool.submit(commit)
        connection.exec_driver_sql(f"SELECT pg_cancel_backend({blocked(store)})")
    assert values(store, sa.select(tables.jobs.c.status)) == ["succeeded"]


def test_a_prefix_that_cannot_be_deleted_holds_up_no_other(store):
    store.blobs.put("stuck", b"A file, where a folder is expected.")
    store.blobs.put("other/blob", b"")
    with store.database.writing() as connection:
        litter.discard(connection, "stuck")
        litter.discard(connection, "other")
    litter.sweep(store.database, store.blobs)
    assert (store.blobs.paths("other"), values(store, sa.select(tables.litter.c.prefix))) == ([], ["stuck"])


def test_another_programs_broker_is_not_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:1/9")
    app = celery_app(Settings(data_dir=tmp_path, broker_url="redis://127.0.0.1:2/0"))
    assert (app.connection_for_read().port, app.connection_for_write().port) == (2, 2)
