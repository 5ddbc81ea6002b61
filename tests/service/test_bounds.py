"""No caller can take all of the API's memory or time. `benchmarks/heavy.py` measures the same uses at full size."""

import contextlib
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
import pytest
import sqlalchemy as sa

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from rowkin_app.client import Client
from rowkin_store import keys, tables
from tests.servers import Stack, children_running, have_ended, scalars, until
from tests.service.sample_jobs import ENDLESS, QUICK, TABLE, once_fitting


def path_of(job):
    return f"/v1/clusterings/{job['result']['candidates'][-1]['clustering_id']}"


def helpers_of(stack):
    return children_running(psutil.Process(stack.api.popen.pid), "rowkin_app.helpers.program")


def kill_helpers(stack):
    helpers = helpers_of(stack)
    for helper in helpers:
        helper.kill()
    assert have_ended(helpers)


def test_heavy_reads_are_made_once_and_outside_the_api(embedded, blobs):
    job = embedded.client.run(embedded.upload(blobs), **QUICK | {"algorithm": {"name": "hierarchical"}})
    report = f"/v1/jobs/{job['id']}/report"
    documents = [report, f"{path_of(job)}/explanation", f"{path_of(job)}/hierarchy"]
    with ThreadPoolExecutor(12) as pool:
        first = list(pool.map(lambda path: embedded.http.get(path).raise_for_status().text, documents * 4))
    kill_helpers(embedded)
    assert [embedded.http.get(path).text for path in documents] * 4 == first
    assert helpers_of(embedded) == []

    embedded.client.rename(job, 0, "Regulars")
    assert "Regulars" in embedded.http.get(report).text
    assert embedded.http.get(f"{path_of(job)}/rows/0").is_success
    loaded = " ".join(region.path for region in psutil.Process(embedded.api.popen.pid).memory_maps())
    assert "llvmlite" not in loaded
    assert "matplotlib" not in loaded
    embedded.http.delete(f"/v1/jobs/{job['id']}")
    assert {embedded.http.get(path).status_code for path in documents} == {404}


def test_a_result_of_many_pieces_is_stored_whole_and_deleted_whole(service):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30)).round(3)).add_prefix("x")
    spec = {"algorithms": [{"name": "hierarchical"}], "k": {"min": 50, "max": 60}, "indices": []}
    job = service.client.run(service.upload(frame), **spec)
    direct = run(frame, Sweep.model_validate(spec)).clusterings
    served = service.http.get(path_of(job)).json()["clusters"]
    assert [[one["column"] for one in cluster["descriptors"]] for cluster in served] == [
        [one.column for one in cluster.descriptors] for cluster in direct[-1].clusters
    ]
    ids = [candidate["clustering_id"] for candidate in job["result"]["candidates"]]
    own = sa.select(tables.descriptors.c.rank).where(tables.descriptors.c.clustering_id.in_(ids))
    with service.store() as store:
        assert (
            len(scalars(store, own)) == sum(len(some) for one in direct for some in one.descriptors.values()) > 10_000
        )
        service.http.delete(f"/v1/jobs/{job['id']}")
        until(lambda: not scalars(store, own))


def test_wide_tables_come_in_short_pages_and_cannot_be_listed_without_end(service):
    wide = pd.DataFrame(np.random.default_rng(0).integers(2, size=(4, 100))).add_prefix("é" * 190)
    made = [service.upload(wide) for _ in range(6)]
    page = service.http.get("/v1/datasets").json()
    assert 1 < len(page["items"]) < 6
    rest = service.http.get("/v1/datasets", params={"page_token": page["next_page_token"]}).json()
    assert (page["items"] + rest["items"])[:6] == made[::-1]
    study = {"kind": "study", "datasets": [{"dataset_id": made[0]["id"]}] * 1000}
    for path, body in (("/v1/jobs", study), ("/v1/datasets/assembled", {"parts": [made[0]["id"]] * 1000})):
        problem = service.http.post(path, json=body).json()
        assert (problem["type"], problem["detail"][:12]) == ("urn:rowkin:over-limit", "The profiles")


def test_slow_downloads_are_limited_and_outlast_a_delete(tmp_path):
    table = pa.table({f"x{j}": column for j, column in enumerate(np.random.default_rng(0).random((10, 100_000)))})
    with Stack(tmp_path, max_open_bytes=40 * 2**20) as stack, stack.store() as store, contextlib.ExitStack() as slow:
        dataset = stack.client.upload(table)
        job = stack.client.run(dataset, **QUICK | {"algorithm": {"name": "kmeans", "starts": 1}})
        path = f"{path_of(job)}/labels?columns={','.join(table.column_names)}"
        slow.enter_context(stack.http.stream("GET", path)).raise_for_status()
        refused = stack.http.get(path)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        threading.Timer(0.5, slow.close).start()
        assert stack.client.labels(job, table.column_names[:5]).num_rows == 100_000

        too_large = stack.http.get(f"{path}&format=parquet").json()
        assert (too_large["status"], too_large["type"]) == (422, "urn:rowkin:over-limit")

        with stack.http.stream("GET", path) as reply:
            assert stack.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true").status_code == 204
            assert store.blobs.paths("default")
            assert pyarrow.csv.read_csv(io.BytesIO(reply.read())).select(table.column_names).equals(table)
        assert stack.http.get(path).status_code == 404
        until(lambda: not store.blobs.paths("default"))


def test_a_job_that_turns_out_long_makes_way_for_another_workspace(tmp_path, database_server):
    with Stack(tmp_path, database_server, express=True) as stack, stack.store() as store:
        with store.database.writing() as connection:
            secrets = [keys.create(connection, workspace) for workspace in ("busy", "quiet")]
        stack.http.headers["Authorization"] = f"Bearer {secrets[0]}"
        with Client(stack.url, secrets[0]) as busy, Client(stack.url, secrets[1]) as quiet:
            (tmp_path / "table.csv").write_text(TABLE)
            theirs = busy.upload(tmp_path / "table.csv")
            running = [once_fitting(stack, busy.submit(theirs, **ENDLESS)) for _ in range(2)]
            backlog = [busy.submit(theirs, **ENDLESS) for _ in range(3)]
            small = quiet.run(quiet.upload(tmp_path / "table.csv"), **QUICK)
        assert small["attempt"] == 1
        queues = sa.select(tables.jobs.c.queue).where(tables.jobs.c.id.in_([job["id"] for job in running]))
        assert scalars(store, queues) == ["long", "long"]
        assert sorted(stack.job(job)["status"] for job in running) == ["queued", "running"]
        assert stack.job(backlog[-1])["status"] == "queued"
        assert set(scalars(store, sa.select(tables.tasks.c.losses))) == {0}


def test_a_workspaces_own_batch_loses_no_work(tmp_path):
    with Stack(tmp_path, short_job_seconds=0.01) as stack:
        dataset = stack.upload(TABLE)
        running = [once_fitting(stack, stack.client.submit(dataset, **ENDLESS)) for _ in range(2)]
        last = stack.client.submit(dataset, **QUICK)
        waited = stack.http.get(f"/v1/jobs/{last['id']}", headers={"Prefer": "wait=2"}).json()
        assert [stack.job(job)["status"] for job in (*running, waited)] == ["running", "running", "queued"]
        stack.client.cancel(running[1])
        assert stack.client.wait(last)["attempt"] == stack.job(running[0])["attempt"] == 1


def test_a_lone_surrogate_is_refused_before_it_is_stored(service):
    dataset = service.upload("size\nS\nM\n")
    body = json.dumps({**QUICK, "k": 2, "dataset_id": dataset["id"], "features": {"levels": {"size": ["S", "\ud800"]}}})
    assert service.http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"}).status_code == 422
    assert service.http.get("/v1/jobs", params={"dataset_id": dataset["id"]}).json()["items"] == []


def test_a_delete_frees_the_idempotency_key(service):
    def post(path, **body):
        return service.http.post(path, headers={"Idempotency-Key": f"again {path}"}, **body).json()["id"]

    made = set()
    for _ in range(2):
        dataset_id = post("/v1/datasets", content="x\n1\n2\n9\n")
        made |= {dataset_id, post("/v1/jobs", json={**QUICK, "dataset_id": dataset_id})}
        assert service.http.delete(f"/v1/datasets/{dataset_id}?cascade=true").status_code == 204
    assert len(made) == 4


def test_every_prefer_header_counts_and_the_largest_row_weight_is_taken(embedded):
    dataset = embedded.upload("x,w\n1,1e15\n2,3.5\n9,1\n")
    body = {**QUICK, "k": 2, "dataset_id": dataset["id"], "features": {"row_weights": "w"}}
    reply = embedded.http.post("/v1/jobs", json=body, headers=[("Prefer", "respond-async"), ("Prefer", "wait=60")])
    assert (reply.headers["Preference-Applied"], reply.json()["status"]) == ("wait=60", "succeeded")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/v1/jobs?staus=failed", "Did you mean 'status'?"),
        ("/v1/datasets?pagesize=1", "Did you mean 'page_size'?"),
        ("/v1/indices?limit=1", "Choose from 'page_size', 'page_token'"),
        ("/v1/clusterings/none/labels?formats=json", "Did you mean 'format'?"),
        ("/v1/jobs/none?wait=1", "takes none"),
    ],
)
def test_an_unknown_query_parameter_is_refused(embedded, path, cause):
    reply = embedded.http.get(path)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_k_is_checked_against_a_large_table_without_reading_it(embedded):
    dataset = embedded.upload("a,b\n" + "x,p\ny,q\n" * 60_000)
    too_many = embedded.http.post("/v1/jobs", json={**QUICK, "k": 5, "dataset_id": dataset["id"]})
    assert "at most 4 distinct rows" in too_many.json()["detail"]
    job = embedded.client.submit(dataset, **QUICK)
    ended = embedded.http.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"}).json()
    assert "2 distinct rows" in ended["error"]["detail"]
