"""Blobs on an S3 server, through a proxy that counts requests and can refuse them."""

import io
import json
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rowkin.errors import InvalidInput
from rowkin.jobs.generate import mixed_blobs
from rowkin_store import object_store
from rowkin_store.blobs import Blobs
from rowkin_store.object_store import BLOCK_BYTES, StorageUnavailable
from rowkin_store.settings import Settings
from tests.s3 import BUCKET, Detour
from tests.servers import Stack, until

KMEANS = {"kind": "cluster", "algorithm": {"name": "kmeans"}, "k": 3, "indices": []}


@pytest.fixture(scope="module")
def detour(s3):
    with Detour(s3) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def stack(tmp_path_factory, detour):
    with Stack(tmp_path_factory.mktemp("distant"), env=detour.env, storage_url=f"s3://{BUCKET}/distant") as running:
        yield running


@pytest.fixture
def connect(detour, tmp_path, monkeypatch):
    def open_blobs(bucket=BUCKET, **env):
        for name, value in (detour.env | env).items():
            monkeypatch.setenv(name, value)
        return Blobs(Settings(data_dir=tmp_path, storage_url=f"s3://{bucket}/{uuid.uuid4()}"))

    yield open_blobs
    detour.recover()


@pytest.mark.parametrize("size", [0, 10, BLOCK_BYTES, 5 * BLOCK_BYTES + 7])
def test_a_blob_reads_as_a_file_does(connect, size):
    rng = np.random.default_rng(size)
    content = rng.bytes(size)
    blobs = connect()
    with blobs.writer("blob") as file:
        file.write(content)
    with blobs.open("blob") as file:
        assert file.size() == size
        assert file.read() == blobs.get("blob") == content
        for start, length in zip(rng.integers(size + 1, size=60), 2 ** rng.integers(21, size=60), strict=True):
            file.seek(start)
            assert file.read(length) == content[start : start + length]
    with pytest.raises(FileNotFoundError):
        blobs.open("another")


@pytest.fixture
def wide(connect, detour):
    """A table of 3 row groups with columns of every layout, its blobs, and its size there."""
    rng = np.random.default_rng(0)
    columns = {f"x{number}": rng.normal(size=9000) for number in range(200)}
    table = pa.table(columns | {"a.b": rng.choice(["u", "v"], 9000), "a": [["tea"], [], ["jam", "bread"]] * 3000})
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=3000, use_dictionary=["a.b", "a.list.element"])
    blobs = connect()
    blobs.put("table", file.getvalue())
    detour.requests.clear()
    detour.bytes_read = 0
    return table, blobs, file.tell()


@pytest.mark.parametrize("step", [1, -1, 2, -7])
def test_a_row_group_takes_one_request_whatever_its_columns_and_their_order(wide, detour, step):
    table, blobs, _ = wide
    names = table.column_names[::step]
    with blobs.open_parquet("table") as parquet:
        groups = [parquet.read_row_group(group, names, use_threads=False).select(names) for group in range(3)]
    assert pa.concat_tables(groups).to_pydict() == table.select(names).to_pydict()
    assert len(detour.requests) == 1 + 3


def test_one_column_does_not_fetch_the_table(wide, detour):
    _, blobs, size = wide
    with blobs.open_parquet("table") as parquet:
        assert len(parquet.read_row_group(1, ["x50"])) == 3000
    assert detour.bytes_read < size / 20


def test_small_reads_share_requests(wide, detour):
    table, blobs, _ = wide
    names = table.column_names[:20]
    with blobs.open("table") as file:
        batches = list(pq.ParquetFile(file, buffer_size=4096, pre_buffer=False).iter_batches(500, columns=names))
    assert pa.Table.from_batches(batches) == table.select(names)
    assert len(detour.requests) < len(names)


def test_kmeans_on_100_000_rows_and_100_columns_takes_few_requests(stack, detour):
    """Two passes over a footer and five row groups, and then the labels and the model."""
    dataset = stack.client.upload(mixed_blobs(100_000, 3, 100, 0).drop_columns("truth"))
    detour.requests.clear()
    stack.client.run(dataset, **KMEANS)
    assert len(detour.requests) <= 2 * (1 + 5) + 2


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_two_seconds_of_503_do_not_fail_a_job(stack, detour, method):
    dataset = stack.upload("x\n1\n2\n3\n50\n51\n99\n")
    detour.refused = 0
    detour.fail_from_next(method, seconds=2)
    job = stack.client.run(dataset, **KMEANS)
    assert detour.refused > 1
    assert job["attempt"] == 1
    assert stack.client.labels(job)["cluster"].to_pylist() == [0, 0, 0, 1, 1, 2]


def test_a_long_outage_is_given_up_and_named(connect, detour, monkeypatch):
    monkeypatch.setattr(object_store, "OUTAGE_SECONDS", 0.3)
    blobs = connect()
    blobs.put("blob", bytes(3 * BLOCK_BYTES))
    with blobs.open("blob") as file:
        detour.fail_from_next("GET", seconds=600)
        for call in (file.read, blobs.check, lambda: blobs.put("other", b""), lambda: blobs.paths("")):
            with pytest.raises(StorageUnavailable, match="503 Service Unavailable: SlowDown"):
                call()


def test_a_check_fails_on_a_missing_bucket_and_a_silent_server(connect, detour, monkeypatch):
    with pytest.raises(StorageUnavailable, match="NoSuchBucket"):
        connect("misspelt").check()
    monkeypatch.setattr(object_store, "CHECK_SECONDS", 0.2)
    monkeypatch.setattr(detour, "latency", 5)
    with pytest.raises(StorageUnavailable, match="did not answer"):
        connect().check()


def test_a_url_of_no_store_is_named(tmp_path):
    with pytest.raises(InvalidInput, match="ROWKIN_STORAGE_URL"):
        Blobs(Settings(data_dir=tmp_path, storage_url="s4://tables"))


def test_with_a_wrong_secret_the_service_is_not_ready_and_its_log_says_why(tmp_path, s3):
    with Stack(tmp_path, env=s3.env, storage_url=f"s3://{BUCKET}/secret") as stack:
        dataset = stack.upload("x\n1\n2\n8\n9\n")
        stack.api.stop()
        stack.env["AWS_SECRET_ACCESS_KEY"] = "mistyped"
        stack.api.start()
        until(lambda: stack.http.get("/healthz"), errors=[Exception])
        job = stack.http.post("/v1/jobs", json=KMEANS | {"dataset_id": dataset["id"]}, headers={"Prefer": "wait=60"})
        upload = stack.http.post("/v1/datasets", content="x\n1\n2\n")
        problems = [stack.http.get("/readyz").json(), job.json()["error"], upload.json()]
    assert [(problem["status"], "storage" in problem["detail"]) for problem in problems] == [(503, True)] * 3
    log = stack.api.log.read_text()
    errors = [json.loads(line)["error"] for line in log.splitlines() if '"error"' in line]
    assert len(errors) >= 3
    assert all("SignatureDoesNotMatch" in error for error in errors)
    assert "mistyped" not in log
