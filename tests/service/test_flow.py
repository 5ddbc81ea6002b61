"""The main job through HTTP, in both modes."""

import csv
import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import sqlalchemy as sa

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from rowkin_store import tables
from tests.servers import scalars

KMEANS = {"kind": "cluster", "algorithm": {"name": "kmeans"}, "k": 3}


def refusal(reply, status=422):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["type"].startswith("urn:rowkin:")
    return reply.json()["detail"]


def clustering_path(job):
    return f"/v1/clusterings/{job['result']['candidates'][0]['clustering_id']}"


def test_a_sweep_gives_scored_and_described_clusters(service, blobs):
    job = service.client.run(service.upload(blobs), truth="truth")
    assert (job["attempt"], job["progress"]) == (1, {"fraction": 1, "stage": "done"})
    clustering = service.client.clustering(job)
    assert (clustering["k"], job["result"]["structure"]) == (3, "strong")
    assert clustering["scores"]["ari"]["value"] > 0.95
    candidate = next(c for c in job["result"]["candidates"] if c["clustering_id"] == clustering["clustering_id"])
    assert {name: clustering[name] for name in candidate} == candidate
    labels = service.client.labels(job).to_pandas()
    assert labels["row"].tolist() == list(range(240))
    assert labels["silhouette"].mean() == pytest.approx(clustering["scores"]["silhouette"]["value"], abs=1e-6)
    for cluster in clustering["clusters"]:
        members = blobs[labels["cluster"] == cluster["cluster"]]
        assert len(members) == cluster["size"]
        for one in cluster["descriptors"]:
            column = members[one["column"]]
            assert one.get("support", one.get("mean")) == pytest.approx(
                (column == one["value"]).mean() if "value" in one else column.mean()
            )
    with service.store() as store:
        stored = scalars(store, sa.select(tables.descriptors).filter_by(clustering_id=clustering["clustering_id"]))
    assert len(stored) == sum(len(cluster["descriptors"]) for cluster in clustering["clusters"])


def test_the_service_answers_as_the_library_does(service, blobs):
    served = service.client.run(service.upload(blobs), truth="truth")["result"]["candidates"]
    direct = run(blobs, Sweep(truth="truth")).result.candidates
    assert [c["sizes"] for c in served] == [c.sizes for c in direct]
    assert [c["scores"]["sse"]["value"] for c in served] == pytest.approx([c.scores["sse"].value for c in direct])


def test_validate_takes_labels_of_any_type(service, blobs):
    given = {
        "words": blobs["truth"].map({0: "a", 1: "b", 2: None}),
        "flag": blobs["truth"] == 0,
        "noise": blobs["truth"] - 1,
    }
    job = service.client.run(service.upload(blobs.assign(**given)), "validate", labels=list(given), truth="truth")
    assert [(c["variant"], c["k"], c["outliers"]) for c in job["result"]["candidates"]] == [
        ("words", 2, 80),
        ("flag", 2, 0),
        ("noise", 2, 80),
    ]
    assert set(job["result"]["features"]["columns"]) == set(blobs) - {"truth"}
    by_flag = service.client.clustering(job["result"]["candidates"][1])
    assert [cluster["name"] for cluster in by_flag["clusters"]] == ["False", "True"]


def test_select_by_follows_an_index(service, blobs):
    spec = {"algorithms": [{"name": "kmeans"}], "indices": ["sse"], "select_by": "davies_bouldin"}
    result = service.client.run(service.upload(blobs), features={"exclude": ["truth"]}, **spec)["result"]
    best = min(result["candidates"], key=lambda candidate: candidate["scores"]["davies_bouldin"]["value"])
    assert result["recommended"]["clustering_id"] == best["clustering_id"]
    assert {(choice["index"], choice["k"]) for choice in result["choices"]} == {
        ("sse", 3),
        ("davies_bouldin", best["k"]),
    }


def test_events_replay_resume_and_close(service, blobs):
    job = service.client.submit(service.upload(blobs), algorithms=[{"name": "kmeans"}], k={"max": 4})
    events = list(service.client.events(job))
    assert [data["status"] for name, data in events if name == "status"] == ["queued", "running", "succeeded"]
    previews = [data for name, data in events if name == "candidate"]
    assert [(one["k"], one["attempt"], "clustering_id" in one) for one in previews] == [
        (k, 1, False) for k in (2, 3, 4)
    ]
    fractions = [data["fraction"] for name, data in events if name == "progress"]
    assert fractions == sorted(fractions) != []
    resumed = service.http.get(f"/v1/jobs/{job['id']}/events", headers={"Last-Event-ID": "3"}).text
    resumed_ids = [int(line.removeprefix("id: ")) for line in resumed.splitlines() if line.startswith("id: ")]
    assert resumed_ids == list(range(4, len(events) + 1))
    refusal(service.http.get("/v1/jobs/job_none/events"), 404)


def test_prefer_wait_holds_the_reply(service, blobs):
    reply = service.http.post(
        "/v1/jobs", json={**KMEANS, "dataset_id": service.upload(blobs)["id"]}, headers={"Prefer": "wait=600"}
    )
    assert reply.status_code == 202
    assert reply.json()["status"] == "succeeded"
    assert reply.headers["Preference-Applied"] == "wait=60"
    assert service.http.get(reply.headers["Location"]).json() == reply.json()


def test_an_idempotency_key_makes_one_job_and_one_dataset(service, blobs):
    def post(path, key, **body):
        return service.http.post(path, headers={"Idempotency-Key": key}, **body)

    with ThreadPoolExecutor(4) as pool:
        uploads = set(pool.map(lambda _: post("/v1/datasets", "up", content=blobs.to_csv()).json()["id"], range(4)))
        spec = {**KMEANS, "dataset_id": next(iter(uploads))}
        jobs = set(pool.map(lambda _: post("/v1/jobs", "job", json=spec).json()["id"], range(8)))
    assert len(uploads) == len(jobs) == 1
    assert "another request" in refusal(post("/v1/jobs", "job", json=spec | {"k": 4}))
    assert "another request" in refusal(post("/v1/datasets", "up", content="a\n1\n2\n"))


def test_lists_page_without_gaps_or_repeats(service):
    made = [service.upload(f"x\n1\n{n}\n")["id"] for n in range(2, 7)]
    for path, key in (("/v1/datasets", "id"), ("/v1/indices", "name")):
        seen = []
        params = {"page_size": 2}
        while params.get("page_token", True):
            page = service.http.get(path, params=params).json()
            seen += [item[key] for item in page["items"]]
            params["page_token"] = page["next_page_token"]
        assert seen == [item[key] for item in service.http.get(path, params={"page_size": 1000}).json()["items"]]
        assert path == "/v1/indices" or seen[:5] == made[::-1]


def test_a_dataset_is_deleted_only_with_what_depends_on_it(service, blobs):
    dataset = service.upload(blobs)
    job = service.client.run(dataset, **KMEANS)
    path = f"/v1/datasets/{dataset['id']}"
    assert "cascade=true" in refusal(service.http.delete(path), 409)
    assert service.http.delete(path, params={"cascade": True}).status_code == 204
    for gone in (path, f"/v1/jobs/{job['id']}", clustering_path(job)):
        refusal(service.http.get(gone), 404)
    with service.store() as store:
        assert [path for path in store.blobs.paths("") if dataset["id"] in path or job["id"] in path] == []


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"truth": "trut"}, "Did you mean 'truth'?"),
        ({"features": {"weights": {"X0": 2}}}, "Did you mean 'x0'?"),
        ({"algorithms": [{"name": "k-means"}]}, "Did you mean 'kmeans'?"),
        ({"indices": ["silouette"]}, "Did you mean 'silhouette'?"),
        ({"kind": "swep"}, "Did you mean 'sweep'?"),
        ({"algoritms": []}, "Did you mean 'algorithms'?"),
        ({"k": {"min": 300, "max": 301}}, "240 distinct rows"),
        ({"k": {"min": 5, "max": 4}}, "above k.max"),
        ({"kind": "cluster", "algorithm": {"name": "kmeans"}}, "needs `k`"),
        ({**KMEANS, "k": 10, "features": {"include": ["c0", "c1"]}}, "distinct rows"),
        ({"indices": ["ari"]}, "`truth`"),
        ({"truth": "truth", "select_by": "ari"}, "never influences"),
        ({"features": {"kinds": {"c0": "numeric"}}}, "cannot be numeric"),
        ({"features": {"kinds": {"c0": "ordinal"}}}, "features.levels"),
        ({"features": {"row_weights": "c0"}}, "Row weights"),
        ({"features": {"include": []}}, "No column"),
    ],
)
def test_a_bad_spec_is_refused_at_submission_with_its_cause(embedded, blobs, spec, cause):
    body = {"kind": "sweep", "dataset_id": embedded.upload(blobs)["id"]} | spec
    assert cause in refusal(embedded.http.post("/v1/jobs", json=body))


@pytest.mark.parametrize(
    "field",
    [
        '"budget": NaN',
        '"truth": "\\ud800"',
        '"truth": "\\u0000"',
        '"seed": 1e999',
        '"k": ' + "[" * 5000,
        '"\\ud800": 1',
    ],
)
def test_odd_json_gets_a_problem_and_no_crash(service, blobs, field):
    body = f'{{"kind": "sweep", "dataset_id": "{service.upload(blobs)["id"]}", {field}}}'
    assert refusal(service.http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"}))


def test_a_job_that_fails_carries_its_problem(service):
    dataset = service.upload("size\nS\nM\nXL\n")
    job = service.client.submit(dataset, **KMEANS | {"k": 2}, features={"levels": {"size": ["S", "M"]}})
    job = service.http.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"}).json()
    assert (job["status"], job["attempt"], job["result"], job["error"]["status"]) == ("failed", 1, None, 422)
    assert "'XL'" in job["error"]["detail"]


def test_labels_download_in_every_format_and_text_stays_text(service):
    frame = pd.DataFrame(
        {"x": [1, 2, None, 8, 9], "=note": ["=1+1", "@cmd", 'a,"b"', "-2", "Peña"], "cluster": list("vwxyz")}
    )
    job = service.client.run(service.upload(frame), **KMEANS | {"k": 2}, features={"include": ["x"], "missing": "drop"})
    path = f"{clustering_path(job)}/labels"
    text = service.http.get(path, params={"columns": "=note,cluster"}).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert Counter(row["cluster"] for row in rows) == {"0": 2, "1": 2, "": 1}
    assert [row["'=note"] for row in rows] == ["'=1+1", "'@cmd", 'a,"b"', "-2", "Peña"]
    assert [row["cluster_data"] for row in rows] == list("vwxyz")
    records = service.http.get(path, params={"columns": ["=note", "x"], "format": "json", "names": True}).json()
    assert [record["=note"] for record in records] == frame["=note"].tolist()
    table = service.client.labels(job, ["=note", "x"], names=True)
    assert table.drop_columns("silhouette").to_pylist() == [
        {k: v for k, v in record.items() if k != "silhouette"} for record in records
    ]
    assert "Did you mean" in refusal(service.http.get(path, params={"columns": "note"}))


def test_new_rows_are_read_by_the_datasets_rules(service):
    dataset = service.upload("price;colour\n1,5;Red\n2,5;Red\n1.008,5;Blue\n1.009,5;Blue\n1.010,0;Blue\n")
    job = service.client.run(dataset, **KMEANS | {"k": 2})
    rows = [
        {"price": "1.007,25", "colour": " blue"},
        {"colour": "Green", "price": 2.25, "other": 1},
        {"price": None, "colour": "RED"},
    ]
    assert [(one["cluster"], one["unseen"]) for one in service.client.assign(job, rows)] == [
        (0, []),
        (1, ["colour"]),
        (1, []),
    ]
    path = clustering_path(job)
    assert "'colour'" in refusal(service.http.post(f"{path}/assign", json={"rows": [{"price": 1}]}))
    assert "'cheap'" in refusal(
        service.http.post(f"{path}/assign", json={"rows": [{"price": "cheap", "colour": "Red"}]})
    )
    assert "no hierarchy" in refusal(service.http.get(f"{path}/hierarchy"), 404)


def test_the_hierarchy_route_gives_the_tree(service):
    spec = {"algorithm": {"name": "hierarchical", "linkage": "single"}, "k": 2, "features": {"scale": "none"}}
    job = service.client.run(service.upload("x\n0\n1\n10\n13\n13\n"), "cluster", **spec)
    tree = service.http.get(f"{clustering_path(job)}/hierarchy").json()
    assert [merge[2:] for merge in tree["merges"]] == [[1, 2], [3, 3], [9, 5]]
    assert sorted(tree["rows"]) == [0, 1, 2, 3]


def test_multipart_uploads_and_metrics(service):
    reply = service.http.post("/v1/datasets", files={"file": ("C:\\data\\shop.csv", b"a,b\n1,x\n2,y\n")})
    assert (reply.status_code, reply.json()["name"], reply.json()["rows"]) == (201, "shop", 2)
    assert "`file`" in refusal(service.http.post("/v1/datasets", files={"data": ("a.csv", b"a\n1\n")}))
    assert 'rowkin_request_seconds_count{route="upload_dataset",status="201"}' in service.http.get("/metrics").text


def test_downloads_give_ids_and_days_back_as_they_were(embedded):
    lines = ["491701234567,2020-01-13,1.5", "10000000000,2021-03-04,2", "4006381333931,,8", "7,2022-05-06,9"]
    job = embedded.client.run(embedded.upload("\n".join(["customer_id,day,x", *lines])), **KMEANS | {"k": 2})
    path = f"{clustering_path(job)}/labels"
    written = embedded.http.get(path, params={"columns": "customer_id,day,x"}).text.splitlines()[1:]
    assert [",".join(line.split(",")[-3:]) for line in written] == lines
    first = embedded.http.get(path, params={"columns": "customer_id,day", "format": "json"}).json()[0]
    assert (first["customer_id"], first["day"]) == (491701234567, "2020-01-13")


def test_a_stream_with_nothing_left_tells_the_browser_not_to_come_back(embedded, blobs):
    job = embedded.client.run(embedded.upload(blobs), **KMEANS)
    last = str(len(list(embedded.client.events(job))))
    assert embedded.http.get(f"/v1/jobs/{job['id']}/events", headers={"Last-Event-ID": last}).status_code == 204
