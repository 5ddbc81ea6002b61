"""Two workers with different settings take turns at one job's tasks."""

import dataclasses
import itertools
import json
import threading

import numpy as np

from rowkin_store import jobs, uploads
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.reading.ingest import ingest
from rowkin_store.reading.options import ReadOptions
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.dispatch import Dispatcher
from rowkin_workers.supervisor import Supervisor
from tests.servers import empty_store


def test_every_worker_cuts_the_table_as_the_first_did(tmp_path):
    points = np.random.default_rng(0).normal(np.repeat([[0, 0], [20, 20]], 3000, axis=0))
    np.savetxt(tmp_path / "upload", points, delimiter=",", header="x,y", comments="")
    with empty_store(tmp_path / "data") as store:
        ingested = ingest(tmp_path / "upload", tmp_path / "table", ReadOptions(), store.settings.read_limits)
        dataset_id = uploads.add_dataset(store, IdempotentRequest("w", None, ""), "", ingested, tmp_path / "table", [])
        spec = {"kind": "cluster", "dataset_id": dataset_id, "algorithm": {"name": "kmeans"}, "k": 2, "indices": []}
        with store.database.writing() as connection:
            job_id = jobs.submit(connection, "w", spec, [dataset_id], "long", max_queued=1)
        published = []
        dispatcher = Dispatcher(store, published.append)
        workers = []
        for shard_cells in (11_000, 6000):
            settings = store.settings.model_copy(
                update={"shard_cells": shard_cells, "broker_url": "redis://127.0.0.1:1"}
            )
            own = dataclasses.replace(store, settings=settings)
            workers.append(Supervisor(own, dispatcher, ComputeProcess(settings, warm=False), threading.Event()))
        try:
            dispatcher.dispatch()
            for worker, task in zip(itertools.cycle(workers), published):  # Each run publishes the tasks that follow.
                worker.run(task.id)
        finally:
            for worker in workers:
                worker.compute.kill()
        with store.database.reading() as connection:
            job = jobs.get(connection, "w", job_id, with_result=True)
    assert len(published) > 4
    assert job.plan["shard_cells"] == 11_000
    assert json.loads(job.result)["candidates"][0]["sizes"] == [3000, 3000]
