"""What the distance of an object store costs a job: `python -m benchmarks.latency`."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import seconds, service
from rowkin.jobs.generate import mixed_blobs
from tests.s3 import BUCKET, S3, Detour

TABLE = mixed_blobs(100_000, 5, 100, 0).drop_columns("truth")
JOBS = {
    "k-means": {"algorithm": {"name": "kmeans"}, "k": 5},
    "k-means, no indices": {"algorithm": {"name": "kmeans"}, "k": 5, "indices": []},
}
LATENCIES = (0, 0.02, 0.1)


def main():
    print(f"| Job on {len(TABLE):,} × {TABLE.num_columns} | Added latency | Seconds | Against none | Requests |")
    print("| --- | --- | --- | --- | --- |")
    with (
        tempfile.TemporaryDirectory() as folder,
        S3(Path(folder)) as s3,
        Detour(s3) as detour,
        service(env=detour.env, storage_url=f"s3://{BUCKET}/latency") as stack,
    ):
        dataset = stack.client.upload(TABLE)
        for name, spec in JOBS.items():
            run = partial(stack.client.run, dataset, "cluster", **spec)
            run()
            times = {}
            for latency in LATENCIES:
                detour.latency = latency
                times[latency] = seconds(run, warm=False)
                detour.requests.clear()
                run()
                cells = [name, f"{1000 * latency:g} ms", f"{times[latency]:.2f}", f"{times[latency] / times[0]:.2f}"]
                print("|", " | ".join(cells), f"| {len(detour.requests)} |", flush=True)


if __name__ == "__main__":
    main()
