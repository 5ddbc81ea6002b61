"""After each fault, every accepted job ends exactly once, in the right state, and leaves nothing behind."""

import contextlib
import signal
import socket
import time

import psutil
import pytest
import sqlalchemy as sa

from rowkin_store import tables
from rowkin_workers.broker import TASK, celery_app
from tests.servers import Postgres, Stack, have_ended, scalars, until
from tests.service.sample_jobs import ENDLESS, ONE_AT_A_TIME, QUICK, SLOW, TABLE, once_fitting

LEASE = 2


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    """One service for each mode, which every test must leave in working order."""
    made = {}

    def stack(mode):
        if mode not in made:
            postgres = None
            if mode == "distributed":
                postgres = Postgres()
                cleanup.callback(postgres.close)
            service = Stack(tmp_path_factory.mktemp(mode), postgres, lease_seconds=LEASE, **ONE_AT_A_TIME)
            made[mode] = cleanup.enter_context(service)
            made[mode].dataset = made[mode].upload(TABLE)
        return made[mode]

    with contextlib.ExitStack() as cleanup:
        yield stack


@pytest.fixture(params=["embedded", "distributed"])
def stack(request, stacks):
    return stacks(request.param)


@pytest.fixture
def celery(stacks):
    return stacks("distributed")


def start(stack, spec):
    return once_fitting(stack, stack.client.submit(stack.dataset, **spec))


def settles(stack, job, status, attempt):
    """Checks that the job ends once, as given, and that only a success leaves rows and blobs. Returns the job."""
    statuses = [data["status"] for name, data in stack.client.events(job) if name == "status"]
    assert [one for one in statuses if one not in ("queued", "running")] == [status]
    final = stack.job(job)
    has_succeeded = status == "succeeded"
    assert final["attempt"] == attempt
    assert (final["result"] is not None) == has_succeeded
    with stack.store() as store:
        clusterings = scalars(store, sa.select(tables.clusterings.c.id).filter_by(job_id=job["id"]))
        assert len(clusterings) == (1 if has_succeeded else 0)
        assert scalars(store, sa.select(tables.tasks.c.id).filter_by(job_id=job["id"])) == []
        expected_blobs = 2 if has_succeeded else 0  # The labels and the models.
        until(lambda: len(store.blobs.paths(f"default/jobs/{job['id']}")) == expected_blobs, 20)
    return final


def test_kill_of_the_compute_process(stack):
    job = start(stack, SLOW)
    stack.runner.compute_processes()[0].kill()
    settles(stack, job, "succeeded", attempt=2)


def test_a_job_that_keeps_killing_its_process_fails_after_three_attempts(stack):
    job = stack.client.submit(stack.dataset, **ENDLESS)
    for attempt in (1, 2, 3):
        once_fitting(stack, job, attempt)
        stack.runner.compute_processes()[0].kill()
    assert settles(stack, job, "failed", attempt=3)["error"]["type"] == "urn:rowkin:worker-lost"


def test_kill_of_the_supervising_process(stack):
    job = start(stack, SLOW)
    waiting = stack.client.submit(stack.dataset, **QUICK)
    children = stack.runner.descendants()
    stack.runner.stop(signal.SIGKILL)
    assert have_ended(children)
    stack.runner.start()
    stack.wait_until_ready()
    settles(stack, job, "succeeded", attempt=2)
    settles(stack, waiting, "succeeded", attempt=1)


def test_sigterm_gives_the_task_back_and_spends_no_attempt(stack):
    job = start(stack, ENDLESS)
    children = stack.runner.descendants()
    with stack.http.stream("GET", f"/v1/jobs/{job['id']}/events"):
        stack.runner.stop()
    assert have_ended(children)
    with stack.store() as store, store.database.reading() as connection:
        task = connection.execute(sa.select(tables.tasks).filter_by(job_id=job["id"])).one()
    assert (task.status, task.losses) == ("queued", 0)
    stack.runner.start()
    stack.wait_until_ready()
    stack.client.cancel(once_fitting(stack, job, attempt=2))
    settles(stack, job, "cancelled", attempt=2)


def test_cancel_inside_native_code_and_while_queued(stack):
    job = start(stack, ENDLESS)
    waiting = stack.client.submit(stack.dataset, **ENDLESS)
    busy = stack.runner.compute_processes()
    assert [stack.client.cancel(one)["status"] for one in (waiting, job, job)] == ["cancelled"] * 3
    assert have_ended(busy)
    settles(stack, job, "cancelled", attempt=1)
    settles(stack, waiting, "cancelled", attempt=0)
    done = stack.client.run(stack.dataset, **QUICK)
    assert stack.client.cancel(done) == done


def test_delete_during_a_job(stack):
    dataset = stack.upload(TABLE)
    job = once_fitting(stack, stack.client.submit(dataset, **ENDLESS))
    busy = stack.runner.compute_processes()
    assert stack.http.delete(f"/v1/datasets/{dataset['id']}").status_code == 409
    assert stack.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true").status_code == 204
    assert have_ended(busy)
    assert stack.job(job)["status"] == 404
    with stack.store() as store:
        assert [path for path in store.blobs.paths("") if dataset["id"] in path or job["id"] in path] == []


def test_a_dropped_upload_leaves_nothing(stack):
    before = stack.http.get("/v1/datasets").json()
    scratch = stack.folder / "data" / "uploads"
    with socket.create_connection(("127.0.0.1", stack.http.base_url.port)) as connection:
        connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\na,b\n1,2\n")
        until(lambda: list(scratch.iterdir()))
    until(lambda: not list(scratch.iterdir()))
    assert stack.http.get("/v1/datasets").json() == before


def test_a_full_disk_refuses_the_upload_and_fails_the_job(stack):
    """A limit on file size makes writes fail as a full disk does."""
    stack.client.run(stack.dataset, **QUICK)
    before = stack.http.get("/v1/datasets").json()
    api = psutil.Process(stack.api.popen.pid)
    compute = stack.runner.compute_processes()[0]
    compute.rlimit(psutil.RLIMIT_FSIZE, (1000, -1))
    job = stack.client.submit(stack.dataset, **QUICK)
    assert settles(stack, job, "failed", attempt=1)["error"]["type"] == "urn:rowkin:storage-full"
    compute.rlimit(psutil.RLIMIT_FSIZE, (-1, -1))
    api.rlimit(psutil.RLIMIT_FSIZE, (20_000_000, -1))
    reply = stack.http.post("/v1/datasets", content=TABLE * 60)
    api.rlimit(psutil.RLIMIT_FSIZE, (-1, -1))
    assert reply.status_code == 507
    assert stack.http.get("/v1/datasets").json() == before


def test_kill_of_the_api_does_not_touch_a_running_job(celery):
    job = start(celery, SLOW)
    celery.api.stop(signal.SIGKILL)
    celery.api.start()
    celery.wait_until_ready()
    settles(celery, job, "succeeded", attempt=1)


@pytest.mark.parametrize("fault", ["flush", "restart", "freeze"])
def test_redis_faults_lose_no_job(celery, fault):
    running = start(celery, SLOW)
    waiting = celery.client.submit(celery.dataset, **QUICK)
    if fault == "flush":
        celery.redis.run("FLUSHALL")
    elif fault == "restart":
        celery.redis.process.stop(signal.SIGKILL)
    else:
        celery.redis.process.send(signal.SIGSTOP)
    meanwhile = celery.client.submit(celery.dataset, **QUICK)
    time.sleep(LEASE + 1)
    if fault == "restart":
        celery.redis.process.start()
    celery.redis.process.send(signal.SIGCONT)
    for job in (running, waiting, meanwhile):
        settles(celery, job, "succeeded", attempt=1)


def test_a_postgres_restart(celery):
    job = start(celery, SLOW)
    celery.postgres.process.stop(signal.SIGQUIT)
    assert [celery.http.get(path).status_code for path in ("/healthz", "/readyz", "/v1/jobs")] == [200, 503, 503]
    celery.postgres.process.start()
    celery.wait_until_ready()
    settles(celery, job, "succeeded", celery.client.wait(job)["attempt"])


def test_duplicate_messages(celery):
    job = start(celery, SLOW)
    with celery.store() as store, store.database.reading() as connection, celery_app(store.settings) as app:
        task_id = connection.scalar(sa.select(tables.tasks.c.id).filter_by(job_id=job["id"]))
        for _ in range(5):
            app.send_task(TASK, [task_id], queue="rowkin.short")
    celery.client.run(celery.dataset, **QUICK)
    settles(celery, job, "succeeded", attempt=1)


def test_a_frozen_worker_that_wakes_late_is_fenced_out(celery):
    job = start(celery, SLOW)
    celery.runner.send(signal.SIGSTOP)
    celery.add_worker()
    done = celery.client.wait(job)
    celery.runner.send(signal.SIGCONT)
    celery.workers.pop().stop()
    celery.client.run(celery.dataset, **QUICK)
    assert settles(celery, job, "succeeded", attempt=2) == done


def test_a_celery_worker_never_loads_the_numeric_libraries(celery):
    celery.client.run(celery.dataset, **QUICK)
    loaded = " ".join(region.path for region in psutil.Process(celery.runner.popen.pid).memory_maps())
    assert "llvmlite" not in loaded
    assert "sklearn" not in loaded
