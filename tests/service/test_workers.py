"""A large job over several workers, which share only Postgres, Redis and an S3 store."""

import json
import signal

import pytest

from rowkin.jobs.generate import mixed_blobs
from tests.servers import Stack, until

SWEEP = {
    "algorithms": [
        {"name": "kprototypes", "starts": 60},
        {"name": "mixture"},
        {"name": "hierarchical", "sample_rows": 500},
    ],
    "k": {"max": 5},
    "truth": "truth",
    "budget": 1,
}
SHARD_CELLS = 600_000
TABLE = mixed_blobs(120_000, 4, 4, 3).to_pandas().round(4).to_csv(index=False)


def answer(stack, job):
    """The job's result, with the job's id taken out of its clusterings' ids, and its labels."""
    done = stack.client.wait(job)
    anonymous = json.dumps(done["result"]).replace(job["id"].removeprefix("job"), "")
    return json.loads(anonymous), stack.client.labels(done)


def score_values(candidate):
    return {name: score["value"] for name, score in candidate["scores"].items() if score["value"] is not None}


def tasks_done(workers, job):
    lines = [line for worker in workers for line in worker.log.read_text().splitlines()]
    return sum(job["id"] in line and "is done" in line for line in lines)


def test_two_workers_give_one_workers_answer_even_if_one_is_killed(tmp_path_factory, postgres, s3, monkeypatch):
    with Stack(tmp_path_factory.mktemp("alone"), shard_cells=SHARD_CELLS) as alone:
        expected, expected_labels = answer(alone, alone.client.submit(alone.upload(TABLE), **SWEEP))
    folder = tmp_path_factory.mktemp("spread")
    with Stack(
        folder,
        postgres,
        workers=0,
        env=s3.env,
        storage_url="s3://tables/rowkin",
        shard_cells=SHARD_CELLS,
        lease_seconds=3,
    ) as stack:
        for number in range(2):
            stack.add_worker(ROWKIN_DATA_DIR=str(folder / f"worker{number}"), ROWKIN_THREADS="1")
        dataset = stack.upload(TABLE)
        small = stack.client.run(stack.upload("x\n1\n2\n9\n"), "cluster", algorithm={"name": "kmeans"}, k=2)
        whole = stack.client.submit(dataset, **SWEEP)
        found, labels = answer(stack, whole)
        assert all(tasks_done([worker], whole) > 3 for worker in stack.workers)
        assert tasks_done(stack.workers, small) == 1
        assert labels["cluster"] == expected_labels["cluster"]
        for ours, theirs in zip(found["candidates"], expected["candidates"], strict=True):
            assert ours["sizes"] == theirs["sizes"]
            assert score_values(ours) == pytest.approx(score_values(theirs), rel=1e-9)
        previewed = [data["k"] for name, data in stack.client.events(whole) if name == "candidate"]
        assert previewed == [candidate["k"] for candidate in found["candidates"]]

        hurt = stack.client.submit(dataset, **SWEEP)
        until(lambda: stack.job(hurt)["progress"]["stage"].startswith("fitting"))
        stack.workers[0].stop(signal.SIGKILL)
        assert answer(stack, hurt) == (found, labels)
        assert tasks_done(stack.workers, hurt) <= tasks_done(stack.workers, whole)

        cancelled = stack.client.submit(dataset, **SWEEP)
        until(lambda: stack.job(cancelled)["progress"]["stage"].startswith("fitting"))
        stack.client.cancel(cancelled)
        for name, value in s3.env.items():
            monkeypatch.setenv(name, value)
        with stack.store() as store:
            until(lambda: len(store.blobs.paths("default/jobs")) == 3 * 2, 30)
        assert stack.http.get(f"/v1/jobs/{hurt['id']}/report").is_success
    assert not list(folder.rglob("*.parquet"))
