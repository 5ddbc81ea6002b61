"""Keys, workspaces, limits and fairness."""

import json
import socket

import httpx
import pytest
import sqlalchemy as sa

from rowkin_app.client import Client, JobFailed, Unauthorized
from rowkin_store import tables
from rowkin_workers import reaper
from tests.servers import ROWKIN, Process, Stack, free_port, until
from tests.service.sample_jobs import ENDLESS, ONE_AT_A_TIME, QUICK, TABLE, once_fitting


@pytest.mark.parametrize(
    "headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}, {"Host": "["}]
)
def test_without_keys_foreign_pages_are_refused(embedded, headers):
    assert embedded.http.get("/v1/datasets", headers=headers).status_code == 403
    assert embedded.http.get("/v1/datasets", headers={"Origin": embedded.url}).status_code == 200


def test_a_forwarded_request_needs_a_key(embedded):
    assert embedded.http.get("/v1/datasets", headers={"X-Forwarded-For": "203.0.113.9"}).status_code == 401


def test_any_other_address_needs_a_key(tmp_path):
    port = free_port()
    server = Process(
        [ROWKIN, "serve", "--host", "0.0.0.0", "--port", str(port)],
        tmp_path / "log",
        env={"ROWKIN_DATA_DIR": str(tmp_path)},
    )
    try:
        reply = until(
            lambda: httpx.get(f"http://127.0.0.1:{port}/v1/datasets", trust_env=False), errors=[httpx.TransportError]
        )
    finally:
        server.stop()
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_workspaces_see_nothing_of_each_other_and_keys_never_reopen(tmp_path, database_server, blobs):
    with Stack(tmp_path, database_server) as stack:
        secrets = [stack.command("keys", "create", "--workspace", name) for name in ("north", "south")]
        with Client(stack.url, secrets[0]) as north:
            dataset = north.upload(blobs.assign(c0=blobs["c0"].astype(str) + " confidential"))
            job = north.run(dataset, **QUICK)
        ids = {
            "dataset_id": dataset["id"],
            "job_id": job["id"],
            "clustering_id": job["result"]["candidates"][0]["clustering_id"],
            "cluster": 0,
            "row": 0,
        }
        south = {"Authorization": f"Bearer {secrets[1]}"}
        bodies = {"assign_rows": {"rows": [{}]}, "rename_cluster": {"name": "mine"}}
        for path, methods in stack.http.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                request = {"method": method, "url": path.format(**ids), "json": bodies.get(operation["operationId"])}
                if path.startswith("/v1"):
                    assert stack.http.request(**request).status_code == 401, path
                if "{" in path:
                    assert stack.http.request(**request, headers=south).status_code == 404, path
        for path in ("/v1/jobs", "/v1/datasets"):
            assert stack.http.get(path, headers=south).json()["items"] == []
        assert stack.http.post("/v1/jobs", json=job["spec"], headers=south).status_code == 404
        same_key = [{"Authorization": f"Bearer {secret}", "Idempotency-Key": "same"} for secret in secrets]
        made = {stack.http.post("/v1/datasets", content="x\n1\n2\n", headers=one).json()["id"] for one in same_key}
        assert len(made) == 2

        with socket.create_connection(("127.0.0.1", stack.http.base_url.port), timeout=20) as connection:
            connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n")
            assert b" 401 " in connection.recv(100)
        with stack.store() as store, store.database.reading() as connection:
            assert secrets[0] not in str(connection.execute(sa.select(tables.api_keys)).all())
        for line in stack.command("keys", "list").splitlines():
            stack.command("keys", "revoke", line.split()[0])
        assert stack.http.get("/v1/datasets").status_code == 401
        with Client(stack.url, secrets[0]) as revoked, pytest.raises(Unauthorized):
            revoked.clustering(job)
    logs = [
        json.loads(line)
        for process in (stack.api, *stack.workers)
        for line in process.log.read_text().splitlines()
        if line[:1] == "{"
    ]
    assert {"request_id", "job_id"} <= {name for line in logs for name in line}
    assert "confidential" not in str(logs)
    assert secrets[0] not in str(logs)


def test_limits_refuse_quickly_and_clearly(tmp_path):
    limits = {
        "max_upload_bytes": 2_000_000,
        "max_json_bytes": 2000,
        "max_queued_jobs": 1,
        "max_streams": 1,
        "max_levels": 5,
    }
    with Stack(tmp_path, max_job_seconds=6, max_candidates=200, max_k=450, **limits, **ONE_AT_A_TIME) as stack:
        dataset = stack.upload(TABLE)
        wide = stack.upload("c\n" + "\n".join("abcdefg" * 3))
        assert stack.http.post("/v1/datasets", content=TABLE * 9).status_code == 413
        assert stack.http.post("/v1/datasets", content=iter([TABLE.encode()] * 5)).status_code == 413
        as_json = {"Content-Type": "application/json"}
        assert stack.http.post("/v1/jobs", content=iter([b" " * 3000]), headers=as_json).status_code == 413
        for spec in ({"k": {"max": 300}}, {"k": {"min": 460, "max": 460}}, {"dataset_id": wide["id"]}):
            reply = stack.http.post("/v1/jobs", json={"kind": "sweep", "dataset_id": dataset["id"]} | spec)
            assert reply.json()["type"] == "urn:rowkin:over-limit"
        job = once_fitting(stack, stack.client.submit(dataset, **ENDLESS))
        replies = [
            stack.http.post("/v1/jobs", json={**QUICK, "dataset_id": dataset["id"]}).status_code for _ in range(2)
        ]
        assert replies == [202, 429]
        with stack.http.stream("GET", f"/v1/jobs/{job['id']}/events"):
            assert stack.http.get(f"/v1/jobs/{job['id']}/events").status_code == 429
        with pytest.raises(JobFailed, match="limit of 6 seconds"):
            stack.client.wait(job)
        assert stack.http.get(f"/v1/jobs/{job['id']}/events").status_code == 200


def test_a_job_that_cannot_fit_says_what_would_and_one_that_outgrows_its_memory_is_stopped(tmp_path):
    tree = {"kind": "cluster", "algorithm": {"name": "hierarchical", "sample_rows": 30_000}, "k": 2}
    with Stack(tmp_path, max_job_bytes=2**30) as stack:
        dataset = stack.upload("x\n" + "\n".join(map(str, range(20_000))))
        with pytest.raises(JobFailed, match=r"`sample_rows` to at most \d"):
            stack.client.run(dataset, **tree)
        stack.api.stop()
        stack.api.options["env"]["ROWKIN_MAX_JOB_BYTES"] = str(2**25)
        stack.api.start()
        stack.wait_until_ready()
        with pytest.raises(JobFailed, match="limit of 32 MiB"):
            stack.client.run(dataset, **QUICK)


def test_a_backlog_does_not_starve_another_workspace(tmp_path, database_server):
    with Stack(tmp_path, database_server, **ONE_AT_A_TIME) as stack:
        secrets = [stack.command("keys", "create", "--workspace", name) for name in ("busy", "quiet")]
        with Client(stack.url, secrets[0]) as busy, Client(stack.url, secrets[1]) as quiet:
            file = tmp_path / "table.csv"
            file.write_text(TABLE)
            theirs = busy.upload(file)
            ours = quiet.upload(file)
            blocker = busy.submit(theirs, **ENDLESS)
            backlog = [busy.submit(theirs, **QUICK) for _ in range(20)]
            late = quiet.submit(ours, **QUICK)
            busy.cancel(blocker)
            started = quiet.wait(late)["started_at"]
            assert sum(busy.wait(job)["started_at"] < started for job in backlog) <= 3


def test_a_short_job_passes_a_long_one(tmp_path, database_server):
    with Stack(tmp_path, database_server, express=True, long_job_cells=200_000) as stack:
        dataset = stack.upload(TABLE)
        long = once_fitting(stack, stack.client.submit(dataset, **ENDLESS))
        assert stack.client.run(dataset, **QUICK)["status"] == "succeeded"
        assert stack.job(long)["status"] == "running"


def test_retention_deletes_old_jobs_and_then_their_datasets(tmp_path, blobs):
    with Stack(tmp_path, retention_days=1) as stack, stack.store() as store:
        old, kept = (stack.client.run(stack.upload(blobs), **QUICK) for _ in range(2))
        with store.database.writing() as connection:
            connection.execute(tables.datasets.update().values(created_at=0))
            connection.execute(tables.jobs.update().filter_by(id=old["id"]).values(finished_at=0))
        reaper.clean_up(store)
        assert [job["id"] for job in stack.http.get("/v1/jobs").json()["items"]] == [kept["id"]]
        assert [one["id"] for one in stack.http.get("/v1/datasets").json()["items"]] == [kept["spec"]["dataset_id"]]
