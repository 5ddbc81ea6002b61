"""Records what a release stores, with the answers that it gives, for `test_released_data.py` to open later.

In a checkout of the release, run `python -m tests.released.record`. It writes an archive for each database,
and never replaces one.
"""

import json
import subprocess
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa

from tests.servers import Postgres, Stack, program, until

SHARD_CELLS = 10_000
"""Only the table of the interrupted job is larger, so only that job is spread over tasks."""

FEATURES = {
    "exclude": ["group"],
    "kinds": {"rating": "ordinal", "joined": "numeric"},
    "levels": {"rating": ["poor", "fair", "good", "great", "superb"]},
}
NUMBERS = {"include": ["x", "y", "spend"]}
NETWORKS = {"near": {"columns": ["x", "y"], "radius": 0.8}, "alike": {"columns": ["region"], "metric": "hamming"}}
ALGORITHMS = [
    *(
        {"name": name}
        for name in (
            *("kmeans", "kmodes", "kprototypes", "hierarchical", "fuzzy_cmeans", "mixture", "kamila", "clustmd"),
            *("modha_spangler", "rock", "qrock", "pretopomd", "hdbscan", "denseclus", "cnak"),
        )
    ),
    {"name": "mixture", "covariance": "full"},
    {"name": "mixture", "covariance": "shared"},
    {"name": "mixture", "covariance": "shared_diagonal"},
    {"name": "rock", "leftovers": "outliers", "missing": "ignore"},
    {"name": "kmeans", "reduce": "famd"},
    {"name": "kmeans", "reduce": "pacmap"},
    {"name": "pretopomd", "reduce": "umap"},
]


def customers(seed, rows):
    """Three groups, in columns of every kind, with gaps."""
    random = np.random.default_rng(seed)
    group = random.integers(3, size=rows)
    region = np.where(random.random(rows) < 0.85, group, random.integers(3, size=rows))
    rating = np.clip(2 * group + random.integers(-1, 2, rows), 0, 4)
    days = 400 * group + random.integers(200, size=rows)
    table = pd.DataFrame(
        {
            "x": random.normal(4 * group, 0.6).round(1),
            "y": random.normal(3 * (group == 1), 0.6).round(1),
            "spend": random.lognormal(1.5 * group, 0.5).round(1),
            "member": (random.random(rows) < 0.1 + 0.4 * group).astype(int),
            "rating": np.array(FEATURES["levels"]["rating"])[rating],
            "joined": (np.datetime64("2020-01-01") + days).astype(str),
            "region": np.array(["north", "south", "west"])[region],
        }
    )
    gaps = random.random(table.shape) < 0.02
    return table.mask(gaps).assign(group=group, visits=random.integers(1, 4, rows))


def shops(seed, rows):
    """Two groups, with a far row and a category of so many rare levels that the default sweep merges them."""
    random = np.random.default_rng(seed)
    group = random.integers(2, size=rows)
    rare = [f"s{number}" for number in random.integers(400, size=rows)]
    shop = np.where(random.random(rows) < 0.5, np.array(["east", "west"])[group], rare)
    table = pd.DataFrame({"x": random.normal(8 * group).round(), "y": random.normal(8 * group).round(), "shop": shop})
    table.loc[0, "x"] = 90
    return table


def baskets(seed, rows):
    random = np.random.default_rng(seed)
    shelves = [[f"{shelf}{item}" for item in range(7)] for shelf in "abc"]
    return [random.choice(shelves[row % 3], 4, replace=False).tolist() for row in range(rows)]


def as_rows(table):
    return json.loads(table.to_json(orient="records"))


class Recorder:
    def __init__(self, stack):
        self.stack = stack
        self.key = stack.command("keys", "create", "--workspace", "team")
        stack.http.headers["Authorization"] = f"Bearer {self.key}"
        self.new_rows = {}
        self.jobs = []

    def call(self, method, path, **options):
        return self.stack.http.request(method, path, **options).raise_for_status().json()

    def upload(self, content, new_rows, **options):
        dataset = self.call("POST", "/v1/datasets", content=content, params=options)
        self.new_rows[dataset["id"]] = new_rows
        return dataset["id"]

    def run(self, kind, **spec):
        job = self.call("POST", "/v1/jobs", json={"kind": kind, **spec})
        while job["status"] in ("queued", "running"):
            job = self.call("GET", f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"})
        assert job["status"] == "succeeded", (spec, job["error"])
        self.jobs.append((job, spec.get("dataset_id")))
        return job["result"]

    def cluster(self, dataset, algorithm, k=3, **spec):
        spec = {"indices": [], "descriptors": 3} | spec
        result = self.run("cluster", dataset_id=dataset, algorithm=algorithm, k=k, **spec)
        return result["candidates"][0]["clustering_id"]

    def exchanges(self):
        """Each request that reads what is stored, with its reply."""
        requests = [("GET", f"/v1/datasets/{dataset}", None) for dataset in self.new_rows]
        for job, dataset in self.jobs:
            requests.append(("GET", f"/v1/jobs/{job['id']}", None))
            for candidate in job["result"]["candidates"]:
                path = f"/v1/clusterings/{candidate['clustering_id']}"
                requests.append(("POST", f"{path}/assign", {"rows": self.new_rows[dataset]}))
                for part in ("", "/labels?format=json", "/explanation", "/rows/1", "/hierarchy?limit=8&members=true"):
                    requests.append(("GET", path + part, None))
        replies = [self.stack.http.request(method, path, json=body) for method, path, body in requests]
        assert {reply.status_code for reply in replies} == {200, 404}, "Only a hierarchy may be absent."
        return [
            {"method": method, "path": path, "body": body, "reply": reply.json()}
            for (method, path, body), reply in zip(requests, replies, strict=True)
            if reply.is_success
        ]


def store_every_kind_of_model(recorder):
    table = customers(0, 75)
    strangers = [dict.fromkeys(table), as_rows(table)[0] | {"region": "east", "x": 40}]
    new_rows = [*as_rows(customers(1, 8)), *as_rows(table[:2]), *strangers]
    dataset = recorder.upload(table.to_csv(index=False), new_rows)
    features = FEATURES | {"exclude": ["group", "visits"]}
    first, *_ = (recorder.cluster(dataset, algorithm, features=features) for algorithm in ALGORITHMS)
    recorder.call("PATCH", f"/v1/clusterings/{first}/clusters/0", json={"name": "Regulars"})

    rule = {"name": "pretopomd", "networks": NETWORKS, "rule": "near AND alike", "seeds": "random_walk"}
    recorder.cluster(dataset, rule | {"leftovers": "outliers"}, k=None, features=features)
    recorder.cluster(dataset, {"name": "kmodes"}, k=10, features=features, align_to=first)
    recorder.cluster(dataset, {"name": "kmeans"}, k=2, features=features, align_to=first)
    recorder.cluster(dataset, {"name": "kamila"}, features={"include": ["region", "member"]})
    weighted = FEATURES | {"row_weights": "visits", "weights": {"x": 2}, "missing": "drop", "scale": "robust"}
    recorder.cluster(dataset, {"name": "mixture"}, features=weighted)
    for distance in ("famd", "cosine", "manhattan", "hamming"):
        average = {"name": "hierarchical", "linkage": "average", "sample_rows": 50}
        recorder.cluster(dataset, average, features=features, distance=distance)
    recorder.run("sweep", dataset_id=dataset, features=features, k={"max": 4}, truth="group", descriptors=3)
    recorder.run("validate", dataset_id=dataset, features=NUMBERS, labels=["group", "region"], descriptors=3)
    recorder.run("assign", dataset_id=dataset, clustering_id=first)
    recorder.run("stability", clustering_id=first, resamples=3)
    recorder.run("explore", dataset_id=dataset, features=NUMBERS)

    dataset = recorder.upload(shops(0, 320).to_csv(index=False), as_rows(shops(1, 8)))
    two = {"k": {"max": 2}, "indices": [], "descriptors": 3}
    recorder.run("sweep", dataset_id=dataset, features={"kinds": {"shop": "categorical"}}, **two)

    lines = "\n".join(",".join(basket) for basket in baskets(0, 60))
    new_rows = [{"items": basket} for basket in (*baskets(1, 6), ["a1", "unheard of"], [])]
    dataset = recorder.upload(lines, new_rows, layout="baskets")
    for name in ("rock", "hierarchical", "pretopomd"):
        recorder.cluster(dataset, {"name": name})
    recorder.run("sweep", dataset_id=dataset, k={"min": 3, "max": 3}, indices=[], descriptors=3)


def interrupt_a_spread_job(recorder):
    """Leaves a job between two of its stages. Returns its id, and the sizes that it gives when it is left to end."""
    dataset = recorder.call("POST", "/v1/datasets", content=customers(2, 1200).to_csv(index=False))
    spec = {"dataset_id": dataset["id"], "algorithm": {"name": "kmeans"}, "k": 3, "features": NUMBERS}
    sizes = recorder.run("cluster", indices=[], **spec)["candidates"][0]["sizes"]
    recorder.jobs.pop()
    job = recorder.call("POST", "/v1/jobs", json={"kind": "cluster", **spec})
    late_tasks = sa.text("SELECT id FROM tasks WHERE job_id = :id AND stage > 1")
    with recorder.stack.store() as store, store.database.engine.connect() as connection:
        until(lambda: connection.execute(late_tasks, {"id": job["id"]}).all())
    recorder.stack.workers.pop().stop()
    assert recorder.call("GET", f"/v1/jobs/{job['id']}")["status"] == "running"
    return {"id": job["id"], "sizes": sizes}


def record(folder, postgres):
    """Returns the files to keep."""
    with Stack(folder, postgres, shard_cells=SHARD_CELLS) as stack:
        recorder = Recorder(stack)
        store_every_kind_of_model(recorder)
        answers = {"key": recorder.key, "exchanges": recorder.exchanges()}
        if postgres:
            answers["interrupted"] = interrupt_a_spread_job(recorder)
    (folder / "answers.json").write_text(json.dumps(answers))
    if postgres:
        dump = [program("pg_dump"), "-Fc", "-Z0", "-f", folder / "rowkin.dump", stack.settings["database_url"]]
        subprocess.run(dump, check=True)
        return ["answers.json", "rowkin.dump", "data/blobs"]
    with stack.store() as store, store.database.engine.connect() as connection:
        connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return ["answers.json", "data/rowkin.db", "data/blobs"]


def main():
    server = Postgres()
    try:
        for database, postgres in (("sqlite", None), ("postgres", server)):
            target = Path(__file__).with_name(f"{version('rowkin')}-{database}.tar.xz")
            with tempfile.TemporaryDirectory() as folder, tarfile.open(target, "x:xz") as archive:
                for name in record(Path(folder), postgres):
                    archive.add(Path(folder, name), name)
    finally:
        server.close()


if __name__ == "__main__":
    main()
