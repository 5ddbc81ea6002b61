"""The service under faults and load, on loopback: `python -m benchmarks.operations soak` or `load`."""

import asyncio
import random
import signal
import sys
import time
from collections import Counter

import httpx
import numpy as np
import sqlalchemy as sa

from benchmarks.harness import duration, service
from rowkin.jobs.generate import mixed_blobs
from rowkin_store import tables
from tests.servers import Postgres, until

JOB = {"kind": "cluster", "algorithm": {"name": "kprototypes"}, "k": 3}
JOBS, JOBS_PER_KILL, STREAMS, POLLERS, POLLS = 1000, 40, 500, 50, 40


def soak(postgres):
    """Kills a compute process, a worker, the API or Redis every few seconds while the jobs run."""
    chance, kills, started = random.Random(0), Counter(), time.monotonic()
    with service(postgres, workers=2, lease_seconds=3) as stack, stack.store() as store:
        dataset = stack.upload(mixed_blobs(2000).to_pandas())

        def scalar(query):
            with store.database.reading() as connection:
                return connection.scalar(query)

        def unfinished():
            return scalar(sa.select(sa.func.count()).where(tables.jobs.c.finished_at.is_(None)))

        for first in range(0, JOBS, JOBS_PER_KILL):
            for number in range(first, first + JOBS_PER_KILL):
                stack.client.submit(dataset, **JOB, seed=number)
            name, worker = chance.choice(["compute", "worker", "api", "redis"]), chance.choice(stack.workers)
            kills[name] += 1
            if name == "compute":
                for process in worker.compute_processes():
                    process.kill()
            else:
                (process := {"worker": worker, "api": stack.api, "redis": stack.redis.process}[name]).stop(
                    signal.SIGKILL
                )
                process.start()
            stack.wait_until_ready()
            time.sleep(chance.uniform(1, 3))
        until(lambda: not unfinished(), 600)
        time.sleep(3)
        with store.database.reading() as connection:
            jobs = connection.execute(
                sa.select(tables.jobs).where(tables.jobs.c.spec["dataset_id"].as_string() == dataset["id"])
            ).all()
            endings = Counter(
                connection.scalars(sa.select(tables.events.c.job_id).where(tables.events.c.data.contains('"error"')))
            )
            results = Counter(connection.scalars(sa.select(tables.clusterings.c.job_id)))
        statuses, retried = Counter(job.status for job in jobs), sum(job.attempt > 1 for job in jobs)
        print(f"{dict(statuses)} in {time.monotonic() - started:.0f} s, with kills {dict(kills)}")
        print(f"{retried} were retried; {sum(endings[j.id] == results[j.id] == 1 for j in jobs)} ended exactly once")
        print(f"{len(store.blobs.paths('default/jobs')) - 2 * results.total()} orphan blobs")


async def _load(stack, jobs):
    async def get(path, until_closed=False):
        """Bare sockets, so that the client's own cost stays small beside the service's."""
        started = time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", stack.http.base_url.port)
        writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
        first = await reader.readuntil(b"data:" if until_closed else b"\r\n")
        waited, rest = time.perf_counter() - started, await reader.read()
        writer.close()
        assert b" 200 " in first
        assert not until_closed or b"succeeded" in rest
        return waited

    async def stream(number):
        await asyncio.sleep(number / 100)
        return await get(f"/v1/jobs/{jobs[-1 - number % 10]['id']}/events", until_closed=True)

    async def poll(number):
        await asyncio.sleep(STREAMS / 100 + number / POLLERS / 2)
        times = []
        for _ in range(POLLS):
            times.append(await get(f"/v1/jobs/{jobs[number % len(jobs)]['id']}"))
            await asyncio.sleep(0.5)
        return times

    streams = asyncio.gather(*map(stream, range(STREAMS)))
    polls = np.ravel(await asyncio.gather(*map(poll, range(POLLERS))))
    async with httpx.AsyncClient(trust_env=False) as http:
        gauges = (await http.get(f"{stack.url}/metrics")).text
    print(
        "When the polling ended:",
        *(line for line in gauges.splitlines() if line.startswith(("rowkin_open", 'rowkin_jobs{status="running'))),
    )
    for name, times in (("polls", polls), ("streams' first events", await streams)):
        print(f"{len(times)} {name}: median {duration(np.median(times))}, p99 {duration(np.quantile(times, 0.99))}")


def load(postgres):
    with service(postgres) as stack:
        dataset = stack.upload(mixed_blobs(4000).to_pandas())
        asyncio.run(_load(stack, [stack.client.submit(dataset, seed=number) for number in range(45)]))


if __name__ == "__main__":
    server = Postgres()
    try:
        {"soak": soak, "load": load}[sys.argv[1]](server)
    finally:
        server.close()
