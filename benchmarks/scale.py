"""Time and memory at scale, and the gain from a second worker. Arguments: `paper`, `default`, `workers`, `limits`."""

import contextlib
import sys
import threading
import time

import psutil

from benchmarks.harness import duration, heading, job, machine, peak_megabytes, row, seconds, service
from benchmarks.peers.cases import CENTROID_INDICES
from tests.servers import Postgres

PAPER = {
    "algorithms": [{"name": "kmeans"}],
    "indices": CENTROID_INDICES,
    "select_by": "bd_dunn",
    "features": {"scale": "none"},
}
TABLES = {
    "numeric": {"generator": "big_blobs", "k": 11},
    "categorical": {"generator": "mixed_blobs", "k": 5, "numbers": 0, "categories": 20},
    "mixed": {"generator": "mixed_blobs", "k": 5, "numbers": 10, "categories": 10},
}


def generated(stack, kind, rows):
    return {"id": stack.client.run(None, "generate", rows=rows, **TABLES[kind])["result"]["dataset_id"]}


def watched(stack, work):
    """The answer, its time, and the most memory that a fresh, warm compute process held meanwhile."""
    for process in stack.runner.compute_processes():
        process.kill()
    stack.client.run(stack.upload("x\n1\n2\n8\n9\n"), "cluster", algorithm={"name": "kmeans"}, k=2)
    time.sleep(3)
    peaks, done = [], threading.Event()

    def watch():
        while not done.wait(0.05):
            with contextlib.suppress(psutil.NoSuchProcess):  # Any of them may get the job.
                peaks.extend(process.memory_info().rss for process in stack.runner.compute_processes())

    threading.Thread(target=watch).start()
    started, answer = time.perf_counter(), work()
    done.set()
    return answer, time.perf_counter() - started, max(peaks) / 2**20


def sizes(tables):
    heading("Table, 20 columns", "Rows", "Sweep", "Time", "Peak memory", "k found")
    with service() as stack:
        for kind, rows, sweeps in tables:
            dataset = generated(stack, kind, rows)
            for name, spec in sweeps.items():
                done, took, megabytes = watched(stack, job(stack, dataset, kind="sweep", truth="truth", **spec))
                by_index = ", ".join(f"{one['index']} {one['k']}" for one in done["result"]["choices"])
                found = by_index if spec else done["result"]["recommended"]["k"]
                row(kind, f"{rows:,}", name, duration(took), f"{megabytes:,.0f} MB", found)
            stack.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true")


def paper():
    sizes(("numeric", rows, {"k-means": PAPER}) for rows in (1_100_000, 11_000_000))


def default():
    smaller = {"numeric": 1_100_000, "categorical": 300_000, "mixed": 300_000}
    sizes((kind, times * rows, {"default": {}}) for kind, rows in smaller.items() for times in (1, 10))


def rested(work):
    """The median of three runs, each after a pause in which compute processes restart and warm up."""
    times = []
    for _ in range(3):
        time.sleep(8)
        times.append(seconds(work, 1, warm=False))
    return sorted(times)[1]


def workers():
    algorithms = [
        {"name": "kmeans"},
        {"name": "mixture"},
        {"name": "fuzzy_cmeans", "m": 1.3},
        {"name": "mixture", "covariance": "shared_diagonal"},
    ]
    spec = {
        "kind": "sweep",
        "truth": "truth",
        "algorithms": algorithms,
        "indices": CENTROID_INDICES,
        "select_by": "bd_silhouette",
    }
    server, times = Postgres(), []
    try:
        with service(server, env={"ROWKIN_THREADS": "1"}) as stack:
            dataset = generated(stack, "numeric", 3_000_000)
            times.append(rested(job(stack, dataset, **spec)))
            stack.add_worker()
            times.append(rested(job(stack, dataset, **spec)))
    finally:
        server.close()
    print(f"One worker {duration(times[0])}, two {duration(times[1])}: {times[0] / times[1]:.2f}×")


def limits():
    heading("Job", "Time, with imports", "Peak memory")
    start = (
        "from rowkin.jobs.generate import *\nfrom tests.support import cluster\nfrom benchmarks.peers.cases import *\n"
    )
    start += "from benchmarks.harness import library\n"
    cases = {
        "k-prototypes, 20,000 × 10": "cluster(blobs(20_000, 5, 5, 5), 'kprototypes', 5)",
        "Gower silhouettes, 1,000,000 × 10, 9 partitions": "t, l = with_partitions(blobs(10**6, 5, 5, 5))\n"
        "library(t, kind='validate', labels=list(l), indices=['silhouette'])()",
        "ROCK, exact, 30,000 rows in one component": "t = blobs(30_000, 3, 0, 20, 0.3)\n"
        "cluster(t, {'name': 'rock', 'theta': 0.25}, 3)",
        "ROCK, automatic, 1,000,000 × 20": "cluster(blobs(10**6, 5, 0, 20, 0.1), 'rock', 5)",
        "ROCK, automatic, 100,000 baskets over 20,000 items, scored": "t = baskets(100_000, 8, 20_000)\n"
        "cluster(t, 'rock', 8, truth='truth', indices=['sledgeh', 'silhouette'])",
        "PretopoMD, tuned, 50,000 × 20": "cluster(blobs(50_000, 3, 10, 10, 0.15), 'pretopomd', 3)",
        "PretopoMD with its full hierarchy, 10,000 × 20": "t = blobs(10_000, 3, 10, 10, 0.15)\n"
        "from rowkin.clusterings.hierarchies import hierarchy_record\n"
        "hierarchy_record(cluster(t, 'pretopomd', 3).predictor.hierarchy)",
    }
    for name, code in cases.items():
        started, megabytes = time.perf_counter(), peak_megabytes(start + code)
        row(name, duration(time.perf_counter() - started), f"{megabytes:,.0f} MB")


if __name__ == "__main__":
    print(machine())
    parts = {part.__name__: part for part in (paper, default, workers, limits)}
    for name in sys.argv[1:] or parts:
        print()
        parts[name]()
