"""One workspace's heaviest uses of a service on loopback, and what another workspace notices of them.

`python -m benchmarks.heavy [--distributed] [CASE ...]` starts its own service. Memory is read from Linux's /proc.
"""

import argparse
import contextlib
import json
import multiprocessing
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import duration, heading, machine, row
from rowkin_app.client import Client
from rowkin_store import keys
from tests.servers import Postgres, Stack, children_running

QUICK = {"kind": "cluster", "algorithm": {"name": "kmeans", "starts": 1}, "k": 3, "indices": []}
LEAST_SECONDS = 6
"""A use that is over sooner is repeated for this long."""
REQUEST_PAUSE = 0.02
JOB_PAUSE = 0.5
CASES = {}


def case(prepare):
    """`prepare(caller)` makes what the use needs, and returns the use, which is what is measured."""
    CASES[prepare.__name__] = prepare
    return prepare


class Caller:
    """One workspace. It counts the statuses that `send` gets, and tries nothing again."""

    def __init__(self, url, key):
        self.client = Client(url, key)
        self.statuses = Counter()
        headers = {"Authorization": f"Bearer {key}"}
        limits = httpx.Limits(max_connections=None)
        self.http = httpx.Client(base_url=url, headers=headers, timeout=600, limits=limits, trust_env=False)

    def send(self, method, path, hold_seconds=0, **options):
        """`hold_seconds` pass between the reply's start and the reading of its body."""
        try:
            with self.http.stream(method, path, **options) as reply:
                time.sleep(hold_seconds if reply.is_success else 0)
                for _ in reply.iter_raw():
                    pass
            self.statuses[reply.status_code] += 1
        except httpx.TransportError:
            self.statuses["broken"] += 1

    def at_once(self, count, method, path, **options):
        """`path` may be a function of the request's number."""
        paths = [path(number) if callable(path) else path for number in range(count)]
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda one: self.send(method, one, **options), paths))

    def cancel_all(self):
        for status in ("queued", "running"):
            for job in self.client.call("GET", "/v1/jobs", params={"status": status}).json()["items"]:
                self.client.cancel(job)


def numbers(rows, columns):
    cells = np.random.default_rng(0).normal(size=(columns, rows))
    return pa.table({f"x{j}": column for j, column in enumerate(cells)})


def id_of(job):
    return job["result"]["candidates"][-1]["clustering_id"]


@case
def idle(caller):
    return lambda: time.sleep(1)


@case
def large_sweep(caller):
    """1.5 million descriptors are stored, read in part, and deleted."""
    dataset = caller.client.upload(numbers(1000, 30))

    def use():
        job = caller.client.run(dataset, algorithms=[{"name": "hierarchical"}], k={"max": 350})
        caller.at_once(16, "GET", f"/v1/jobs/{job['id']}")
        caller.at_once(16, "GET", f"/v1/clusterings/{id_of(job)}")
        caller.send("DELETE", f"/v1/jobs/{job['id']}")
        time.sleep(8)  # Its rows are deleted after the reply.

    return use


@case
def large_model(caller):
    table = numbers(40_000, 2).append_column("level", [[f"v{n}" for n in range(40_000)]])
    features = {"include": table.column_names, "kinds": {"level": "categorical"}}
    spec = QUICK | {"algorithm": {"name": "kprototypes", "starts": 1}, "k": 500, "descriptors": 1, "features": features}
    job = caller.client.run(caller.client.upload(table), **spec)
    return lambda: caller.at_once(16, "GET", lambda number: f"/v1/clusterings/{id_of(job)}/rows/{number}")


@case
def slow_downloads(caller):
    table = numbers(400_000, 20)
    job = caller.client.run(caller.client.upload(table), **QUICK)
    path = f"/v1/clusterings/{id_of(job)}/labels?columns={','.join(table.column_names)}"
    return lambda: caller.at_once(12, "GET", path, hold_seconds=4)


@case
def wide_study(caller):
    """One table of 4,000 columns is listed 150 times, and as often as the limit allows. Its profile is read too."""
    table = numbers(20, 4000).append_column("truth", [[0, 1] * 10])
    dataset_id = caller.client.upload(table)["id"]

    def use():
        for times in (150, 20):
            caller.send("POST", "/v1/jobs", json={"kind": "study", "datasets": [{"dataset_id": dataset_id}] * times})
        caller.send("POST", "/v1/datasets/assembled", json={"parts": [dataset_id] * 150})
        caller.at_once(16, "GET", "/v1/datasets?page_size=1000")

    return use


@case
def reports(caller):
    """45 at once, of 9 different candidates."""
    job = caller.client.run(caller.client.upload(numbers(2000, 8)), algorithms=[{"name": "kmeans"}], k={"max": 10})
    ids = [candidate["clustering_id"] for candidate in job["result"]["candidates"]]
    return lambda: caller.at_once(
        45, "GET", lambda number: f"/v1/jobs/{job['id']}/report?clustering_id={ids[number % 9]}"
    )


@case
def long_small_jobs(caller):
    """Three each of a mixture with 1,000 starts and of 1,000 resamples, on a small table."""
    dataset = caller.client.upload(numbers(3000, 10))
    fitted = caller.client.run(dataset, **QUICK | {"algorithm": {"name": "mixture"}, "k": 20})
    mixture = QUICK | {"dataset_id": dataset["id"], "algorithm": {"name": "mixture", "starts": 1000}, "k": 500}
    resampling = {"kind": "stability", "clustering_id": id_of(fitted), "resamples": 1000}

    def use():
        for spec in [mixture, resampling] * 3:
            caller.send("POST", "/v1/jobs", json=spec)
        time.sleep(15)
        caller.cancel_all()

    return use


@case
def odd_bodies(caller):
    """A lone surrogate, and the bodies that cost most to parse."""
    dataset = caller.client.upload(numbers(100, 2))
    assign = f"/v1/clusterings/{id_of(caller.client.run(dataset, **QUICK))}/assign"
    spec = QUICK | {"dataset_id": dataset["id"]}
    bodies = [
        ("/v1/jobs", spec | {"features": {"levels": {"x0": ["\ud800"]}}}),
        ("/v1/jobs", spec | {f"{number:x}": 0 for number in range(90_000)}),
        (assign, {"rows": [{"x0": 0, "x1": 0, "other": [0] * 4000}] * 1000}),
    ]
    encoded = [(path, json.dumps(body, separators=(",", ":"))) for path, body in bodies]

    def use():
        for path, content in encoded:
            caller.at_once(8, "POST", path, content=content, headers={"Content-Type": "application/json"})
        caller.send("GET", "/v1/jobs")

    return use


@case
def racing_deletes(caller):
    """Every status should be 2xx or 404."""
    table = numbers(30_000, 4)

    def use():
        dataset = caller.client.upload(table)
        job = caller.client.run(dataset, **QUICK)
        clustering = f"/v1/clusterings/{id_of(job)}"
        paths = [f"{clustering}/labels?columns=x0", f"{clustering}/rows/1", clustering, f"/v1/jobs/{job['id']}/report"]
        with ThreadPoolExecutor(2) as pool:
            pool.submit(caller.at_once, 12, "GET", lambda number: paths[number % 4])
            pool.submit(caller.send, "POST", "/v1/datasets/assembled", json={"parts": [dataset["id"]] * 2})
            time.sleep(0.03)
            caller.send("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true")

    return use


@case
def wide_uploads(caller):
    """Four CSV files of 8,000 × 1,000 at once."""
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(numbers(8000, 1000).cast(pa.schema({f"x{j}": pa.float32() for j in range(1000)})), sink)
    content = sink.getvalue().to_pybytes()
    return lambda: caller.at_once(4, "POST", "/v1/datasets", content=content)


def bystander(url, key, dataset_id, is_over, results):
    """Makes small requests and runs small jobs, in a process of its own so that the heavy caller does not slow it."""
    caller = Caller(url, key)
    request_seconds = []
    start_seconds = []

    def timed(method, path, **options):
        started = time.perf_counter()
        reply = caller.http.request(method, path, **options).raise_for_status()
        request_seconds.append(time.perf_counter() - started)
        return reply.json()

    def run_jobs():
        while not is_over.is_set():
            job = caller.client.wait(timed("POST", "/v1/jobs", json=QUICK | {"dataset_id": dataset_id}))
            waited = datetime.fromisoformat(job["started_at"]) - datetime.fromisoformat(job["created_at"])
            start_seconds.append(waited.total_seconds())
            is_over.wait(JOB_PAUSE)

    caller.http.get("/healthz")  # The client's own first request is slow.
    results.put("ready")
    with ThreadPoolExecutor(1) as pool:
        jobs = pool.submit(run_jobs)
        while not is_over.wait(REQUEST_PAUSE):
            timed("GET", "/v1/jobs?page_size=10")
            timed("GET", f"/v1/datasets/{dataset_id}")
        jobs.result()
    results.put((request_seconds, start_seconds))


@contextlib.contextmanager
def peak_memory(api):
    """Yields a dictionary that gets the peaks, in MB, of the API's process and of its helpers and readers together."""
    peaks = {"helpers": 0}
    is_over = threading.Event()

    def watch_helpers():
        while not is_over.wait(0.25):
            with contextlib.suppress(psutil.NoSuchProcess):
                others = set(api.children()) - set(children_running(api, "rowkin_workers.child"))
                peaks["helpers"] = max(peaks["helpers"], sum(one.memory_info().rss for one in others) / 1e6)

    Path(f"/proc/{api.pid}/clear_refs").write_text("5")  # Starts the kernel's record of the peak anew.
    threading.Thread(target=watch_helpers, daemon=True).start()
    try:
        yield peaks
    finally:
        is_over.set()
    status = Path(f"/proc/{api.pid}/status").read_text()
    peaks["api"] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(name, stack, heavy, bystanders_arguments):
    use = CASES[name](heavy)
    heavy.statuses.clear()
    spawning = multiprocessing.get_context("spawn")
    is_over = spawning.Event()
    results = spawning.Queue()
    other = spawning.Process(target=bystander, args=(*bystanders_arguments, is_over, results), daemon=True)
    other.start()
    results.get(timeout=60)
    started = time.monotonic()
    with peak_memory(psutil.Process(stack.api.popen.pid)) as peaks:
        while time.monotonic() - started < LEAST_SECONDS:
            use()
    is_over.set()
    heavy.cancel_all()
    request_seconds, start_seconds = results.get(timeout=120)
    other.join()
    row(
        name,
        f"{peaks['api']:,.0f} MB",
        f"{peaks['helpers']:,.0f} MB",
        duration(np.quantile(request_seconds, 0.99)),
        duration(max(request_seconds)),
        duration(max(start_seconds)),
        ", ".join(f"{count} × {status}" for status, count in heavy.statuses.most_common()),
        f"{time.monotonic() - started:.0f} s",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"By default all: {', '.join(CASES)}.")
    parser.add_argument("--distributed", action="store_true", help="On Postgres and Redis, with one Celery worker.")
    arguments = parser.parse_args()
    if not set(arguments.cases) <= set(CASES):
        parser.error(f"The cases are {', '.join(CASES)}.")
    with contextlib.ExitStack() as closing:
        folder = Path(closing.enter_context(tempfile.TemporaryDirectory()))
        postgres = closing.enter_context(contextlib.closing(Postgres())) if arguments.distributed else None
        stack = closing.enter_context(Stack(folder, postgres, express=True, log_level="WARNING"))
        with stack.store() as store, store.database.writing() as connection:
            heavy_key = keys.create(connection, "heavy")
            other_key = keys.create(connection, "other")
        with Client(stack.url, other_key) as other:
            dataset = other.upload(numbers(100, 3))
            other.run(dataset, **QUICK)
        heavy = Caller(stack.url, heavy_key)
        print(machine())
        heading("Use", "API", "Helpers", "Other's p99", "Worst", "Its job's start", "Heavy caller's replies", "Took")
        for name in arguments.cases or CASES:
            measure(name, stack, heavy, (stack.url, other_key, dataset["id"]))


if __name__ == "__main__":
    main()
