"""A result whose rows are written and deleted in pieces, on SQLite and on Postgres."""

import json
import threading

import pytest
import sqlalchemy as sa

from rowkin_store import clusterings, contents, jobs, pending_deletions, tables, tasks
from rowkin_store.database import Now
from rowkin_store.problems import Refusal
from rowkin_workers.supervisor import Supervisor, _Attempt
from rowkin_workers.work import _answer_in_pieces
from tests.servers import empty_store, scalars

CLUSTERS = 23


class Killed(BaseException):
    pass


@pytest.fixture
def store(tmp_path, database_server, monkeypatch):
    monkeypatch.setattr(contents, "ROWS_AT_ONCE", 5)
    with empty_store(tmp_path, database_server) as store:
        yield store


@pytest.fixture
def job_id(store):
    with store.database.writing() as connection:
        empty = {"name": "", "rows": 1, "columns": [], "notes": [], "rules": {}, "prefix": "w/d"}
        connection.execute(tables.datasets.insert().values(id="d", workspace="w", created_at=Now(), **empty))
        return jobs.submit(connection, "w", {"kind": "sweep"}, ["d"], "long", max_queued=9)


def attempt_at(store, job_id, name):
    """Claims the job, and commits a clustering whose clusters all have that name."""
    with store.database.writing() as connection:
        claim = tasks.claim(connection, connection.scalar(sa.select(tables.tasks.c.id)), lease_seconds=30)
    clusters = [{"clustering_id": "c", "cluster": n, "name": name, "size": 1, "scores": "{}"} for n in range(CLUSTERS)]
    rows = {
        "clusterings": [("c", "w", job_id, "d", 0, "a", "a", CLUSTERS, 0, "{}", "{}", None)],
        "clusters": [[cluster.get(column.name) for column in tables.clusters.columns] for cluster in clusters],
    }
    answer = _answer_in_pieces("{}", rows, store.blobs, claim.prefix)
    supervisor = Supervisor(store, dispatcher=None, compute=None, stopping=threading.Event())
    supervisor._commit(_Attempt(claim, plan=None, is_long=True), answer)


def killed_midway(store, job_id, monkeypatch):
    def get(path, get=store.blobs.get):
        if path.endswith("/3.json"):
            raise Killed
        return get(path)

    with monkeypatch.context() as patch:
        patch.setattr(store.blobs, "get", get)
        with pytest.raises(Killed):
            attempt_at(store, job_id, "first")


def stored_names(store):
    return scalars(store, sa.select(tables.clusters.c.name))


def test_half_a_result_cannot_be_read_and_the_next_attempt_replaces_it(store, job_id, monkeypatch):
    killed_midway(store, job_id, monkeypatch)
    assert stored_names(store) == ["first"] * 14
    with store.database.writing() as connection:
        with pytest.raises(Refusal, match="no clustering"):
            clusterings.get(connection, "w", "c")
        [task_id] = connection.scalars(tables.tasks.update().values(lease_until=0).returning(tables.tasks.c.id))
        tasks.requeue_if_expired(connection, task_id)
    attempt_at(store, job_id, "second")
    contents.delete_discarded(store.database, threading.Event())
    pending_deletions.delete_due(store.database, store.blobs)
    with store.database.reading() as connection:
        assert [one.name for one in clusterings.get(connection, "w", "c").clusters] == ["second"] * CLUSTERS
    assert store.blobs.paths("w") == []


def test_a_cancel_leaves_nothing_of_half_a_result(store, job_id, monkeypatch):
    killed_midway(store, job_id, monkeypatch)
    with store.database.writing() as connection:
        jobs.cancel(connection, "w", job_id)
    contents.delete_discarded(store.database, threading.Event())
    assert stored_names(store) == scalars(store, sa.select(tables.clusterings.c.id)) == []


def test_a_deleted_jobs_rows_go_a_piece_at_a_time(store, job_id):
    attempt_at(store, job_id, "only")
    left = []
    with store.database.writing() as connection:
        jobs.delete(connection, "w", job_id)
        while contents.delete_some(connection):
            left.append(connection.scalar(sa.select(sa.func.count()).select_from(tables.clusters)))
    assert left == [18, 13, 8, 3, 0]


def test_long_values_make_smaller_pieces():
    rows = [[number, "x" * 100_000] for number in range(100)]
    pieces = list(clusterings.in_pieces({"descriptors": rows}))
    assert max(map(len, pieces)) <= clusterings.PIECE_BYTES
    assert [row for piece in pieces for row in json.loads(piece)["descriptors"]] == rows
