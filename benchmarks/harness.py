"""Timing, a running service, and Markdown output."""

import contextlib
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rowkin.features.source import Source
from rowkin.kernels.parallel import thread_count
from rowkin.pipeline import run
from rowkin_store.requests import parse_request
from tests.servers import Stack

DATA = Path(os.environ.get("REFERENCE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def seconds(work, repeats=5, warm=True):
    """The median of warm runs."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def quick_seconds(work):
    """For wide surveys: slow work is run once, and the rest a few times more."""
    first = seconds(work, 1, warm=False)
    return first if first > 1 else seconds(work, 1 if first > 0.2 else 3 if first > 0.01 else 9, warm=False)


def peer_seconds(work):
    """Peers are slow, so one that takes over three seconds is run once."""
    first = seconds(work, 1, warm=False)
    return first if first > 3 else seconds(work, 3, warm=False)


def peak_megabytes(code):
    """The most memory that a fresh Python process takes to run the code."""
    report = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
    return int(subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"]).split()[-1]) / 1024


@contextlib.contextmanager
def service(postgres=None, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), postgres, log_level="WARNING", **settings) as stack,
    ):
        stack.client.run(stack.upload("x\n1\n2\n8\n9\n"), "cluster", algorithm={"name": "kmeans"}, k=2)
        time.sleep(8)  # The compute process goes on warming up when idle.
        yield stack


def library(table, **spec):
    request = parse_request({"dataset_id": "none", **spec})
    return lambda: run(Source.of(table), request)


def job(stack, dataset, **spec):
    """A function that submits the job and waits for its result."""

    def submit():
        reply = stack.http.post(
            "/v1/jobs", json={"dataset_id": dataset["id"], **spec}, headers={"Prefer": "wait=60"}
        ).json()
        return reply if reply["status"] == "succeeded" else stack.client.wait(reply)

    return submit


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def heading(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def machine():
    cpu = next(
        (line.split(":")[1].strip() for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line),
        "",
    )
    return f"{cpu}, {thread_count()} cores, Python {platform.python_version()}"
