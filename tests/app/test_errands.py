"""Heavy reads that meet a delete or a limit."""

import dataclasses
import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
import sqlalchemy as sa

from rowkin.errors import TooLarge
from rowkin_app.downloads import Download
from rowkin_app.helpers import errands, pool
from rowkin_app.helpers.pool import Helpers
from rowkin_app.models import ModelCache
from rowkin_store.problems import Refusal
from tests.servers import children_running, until

TABLE = "x,y\n" + "".join(f"{n % 2 * 50 + n % 7},{n % 5}\n" for n in range(40))


def download(store, ids):
    labels = Download(store, "default", ids["clustering_id"], "csv")
    try:
        labels.find(["x"], with_names=True)
        labels.open()
        return b"".join(iter(labels.next_piece, None))
    finally:
        labels.close()


def errand(kind, **fields):
    return lambda store, ids: kind(workspace="default", **ids, **fields).run(store, ModelCache(store.blobs))


READS = {
    "labels": download,
    "clustering": errand(errands.Describe),
    "row": errand(errands.ExplainRow, row=3),
    "report": errand(errands.Report),
    "assembly": errand(errands.Assemble, name="joined", idempotency_key=None, fingerprint=""),
}


@pytest.mark.parametrize("name", READS)
def test_a_read_that_meets_a_delete_is_whole_or_not_found(service, name):
    """The delete comes just after the read's first query, then after its second, and so on."""
    outcomes = set()
    with service.store() as store:
        countdown = []

        @sa.event.listens_for(store.database.engine, "after_cursor_execute")
        def delete_when_due(connection, cursor, statement, *_):
            if countdown and statement.startswith("SELECT") and countdown.pop():
                assert service.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true").status_code == 204

        for queries in itertools.count():
            dataset = service.upload(TABLE)
            job = service.client.run(dataset, "cluster", algorithm={"name": "kmeans"}, k=2, indices=["sse"])
            clustering_id = job["result"]["candidates"][0]["clustering_id"]
            ids = {"job_id": job["id"], "clustering_id": clustering_id, "part_ids": [dataset["id"]]}
            whole = READS[name](store, ids) if name in ("labels", "clustering") else None
            countdown[:] = [True] + [False] * queries
            try:
                found = READS[name](store, ids)
            except Refusal as refusal:
                outcomes.add(refusal.problem.status)
            else:
                assert found == (whole or found) != ""
            if countdown:  # The read made fewer queries than that.
                break
    assert outcomes == {404}


def with_settings(store, **changes):
    return dataclasses.replace(store, settings=store.settings.model_copy(update=changes))


@pytest.mark.parametrize("limit", [{"max_cells": 8000}, {"max_decompressed_bytes": 100_000}], ids=str)
def test_a_part_counts_towards_the_limits_each_time_that_it_is_listed(embedded, limit):
    part_id = embedded.upload(TABLE)["id"]
    with embedded.store() as store:
        assert READS["assembly"](with_settings(store, **limit), {"part_ids": [part_id] * 2})
        with pytest.raises(TooLarge, match="Join fewer"):
            READS["assembly"](with_settings(store, **limit), {"part_ids": [part_id] * 200})


def running_helpers():
    return children_running(psutil.Process(), "rowkin_app.helpers.program")


@pytest.fixture
def report(embedded):
    job = embedded.client.run(embedded.upload(TABLE), "cluster", algorithm={"name": "kmeans"}, k=2)
    return errands.Report(workspace="default", job_id=job["id"], clustering_id=None)


@pytest.mark.parametrize("limit", ["max_job_bytes", "max_helpers_bytes"])
def test_a_helper_that_outgrows_its_memory_is_ended(embedded, report, limit):
    with (
        embedded.store() as store,
        closing(Helpers(with_settings(store, **{limit: 2**20}))) as helpers,
        pytest.raises(TooLarge, match="more memory"),
    ):
        helpers.run(report, write=bytearray().extend)
    assert running_helpers() == []


def test_helpers_expire_and_share_their_memory(embedded, report, monkeypatch):
    with embedded.store() as store:
        with monkeypatch.context() as patch:
            patch.setattr(pool, "IDLE_SECONDS", 1)
            with closing(Helpers(store)) as helpers:
                helpers.run(report, write=bytearray().extend)
                [helper] = running_helpers()
                room_for_one = int(1.2 * helper.memory_info().rss)
                until(lambda: not running_helpers())

        with closing(Helpers(with_settings(store, max_helpers_bytes=room_for_one))) as helpers:
            with ThreadPoolExecutor(2) as threads:
                runs = [threads.submit(helpers.run, report, bytearray().extend) for _ in range(2)]
            assert [run.exception().problem.status for run in runs if run.exception()] == [503]
            assert len(running_helpers()) == 1
