"""The jobs that build on a clustering or on several datasets, and the command line."""

import hashlib
import json
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rowkin.jobs.generate import mixed_blobs
from rowkin_app.client import NotFound, Refused
from tests.servers import ROWKIN, logged_crashes
from tests.support import one_cloud

THREE = {"kind": "cluster", "algorithm": {"name": "kprototypes"}, "k": 3, "features": {"exclude": ["truth"]}}


def id_of(job):
    return job["result"]["candidates"][0]["clustering_id"]


def test_an_assign_job_places_a_dataset_and_reports_its_drift(service, blobs):
    client = service.client
    fit = client.run(service.upload(blobs), **THREE)
    client.rename(fit, 1, "Regulars")
    labels = client.labels(fit)["cluster"].to_numpy()
    later = blobs[labels != 2].astype({"c0": str}).reset_index(drop=True)
    later.loc[0, "x0"] = 99
    later.loc[1, "c0"] = "new"
    job = client.run(service.upload(later[later.columns[::-1]]), "assign", clustering_id=id_of(fit))
    placed = client.labels(job, names=True).to_pandas()
    drift = job["result"]["drift"]
    assert placed["cluster"].tolist() == [one["cluster"] for one in client.assign(fit, later)]
    assert placed["cluster"][1:].tolist() == labels[labels != 2][1:].tolist()
    assert (placed.index[placed["novel"]].tolist(), placed.index[placed["unseen"]].tolist()) == ([0], [1])
    assert set(placed["name"][placed["cluster"] == 1]) == {"Regulars"}
    assert [share["after"] for share in drift["shares"]] == pytest.approx([0.5, 0.5, 0, 0], abs=0.01)
    assert drift["psi"] > 0.25
    x1 = next(one for one in client.clustering(job)["clusters"][1]["descriptors"] if one["column"] == "x1")
    assert x1["deviation"] == pytest.approx(later["x1"][placed["cluster"] == 1].std(ddof=0))
    steady = client.run(service.upload(blobs), "assign", clustering_id=id_of(fit))["result"]["drift"]
    assert (steady["psi"], steady["novel_rows"], steady["columns"][0]["psi"]) == pytest.approx((0, 0, 0))
    with pytest.raises(Refused, match="needs the column 'x1'"):
        client.submit(service.upload(later.drop(columns="x1")), "assign", clustering_id=id_of(fit))
    assert "rows placed" in service.http.get(f"/v1/jobs/{job['id']}/report").text


@pytest.mark.parametrize("k", [2, 3, 4])
def test_a_refit_keeps_the_earlier_numbers_and_names(embedded, blobs, k):
    client = embedded.client
    first = client.run(embedded.upload(blobs), **THREE)
    for cluster, name in enumerate("abc"):
        client.rename(first, cluster, name)
    before = client.labels(first)["cluster"].to_numpy()
    rows = np.concatenate([np.flatnonzero(before == cluster)[:size] for cluster, size in enumerate([20, 50, 80])])
    job = client.run(embedded.upload(blobs.iloc[rows]), **THREE | {"k": k}, align_to=id_of(first))
    after = client.labels(job).to_pandas()
    clustering = client.clustering(job)
    assert after["previous"].tolist() == before[rows].tolist()
    assert (after["cluster"] == after["previous"]).mean() >= (1 if k == 3 else 0.7)
    assert all(one["name"] == "abc"[one["cluster"]] for one in clustering["clusters"] if one["cluster"] < 3)
    moved = {(move["from"], move["to"]): move["rows"] for move in clustering["details"]["moved"]}
    assert moved == after.groupby(["previous", "cluster"]).size().to_dict()
    assert [one["cluster"] for one in client.assign(job, blobs.iloc[rows])] == after["cluster"].tolist()
    assert embedded.http.get(f"/v1/jobs/{job['id']}/report").is_success


def test_stability_tells_real_clusters_from_arbitrary_ones(embedded, blobs):
    dataset = embedded.upload(blobs)
    fits = [embedded.client.run(dataset, **THREE | {"k": k}) for k in (3, 9)]
    real, forced = (
        embedded.client.run(None, "stability", clustering_id=id_of(fit), resamples=20)["result"]["stability"]
        for fit in fits
    )
    assert min(one["jaccard"] for one in real["clusters"]) > 0.95
    assert min(one["jaccard"] for one in forced["clusters"]) < 0.7


def test_generate_makes_the_authors_catbird_and_outlives_its_job(service):
    job = service.client.run(None, "generate", generator="catbird", lam=0.9, seed=158)
    service.http.delete(f"/v1/jobs/{job['id']}")
    checked = service.client.run(job["result"]["dataset_id"], "validate", labels=["truth"], indices=[])
    cells = service.client.labels(checked, [f"x{j}" for j in range(30)]).to_pandas().iloc[:, 2:].to_numpy(np.uint8)
    assert (
        hashlib.sha256(cells.tobytes()).hexdigest()
        == "05deb5b4b79570aa424daf594aeaf55c7ff63b37e8090ee86465357360ed5b24"
    )


def test_a_study_measures_each_index_and_tunes_weights_that_later_jobs_take(service):
    ks = [3, 4, 5, 3, 4, 5]
    made = [
        service.client.run(None, "generate", generator="catbird", rows=600, k=k, lam=0.9, seed=seed)["result"][
            "dataset_id"
        ]
        for seed, k in enumerate(ks)
    ]
    sweep = {
        "algorithms": [{"name": "kmeans"}, {"name": "hierarchical"}],
        "k": {"max": 7},
        "indices": ["silhouette", "sledgeh", "cdr"],
    }
    job = service.client.run(
        None, "study", datasets=[{"dataset_id": one} for one in made], sweep=sweep, tune_sledgeh=True
    )
    study = job["result"]["study"]
    methods = {one["method"]: one for one in study["methods"]}
    errors = [
        abs(chosen - k) / k
        for table, k in zip(study["tables"], ks, strict=True)
        for chosen in table["chosen"]["sledgeh"]
    ]
    assert list(methods["sledgeh"].values())[1:] == pytest.approx(
        [np.mean(np.equal(errors, 0)), np.mean(errors), np.std(errors)]
    )
    # Two groups of the first table are close, and its silhouette is rightly highest at k = 2. The core's tests of the
    # sweep check that with scikit-learn. The silhouette then ties with the baseline there, and wins on the other five.
    assert [table["chosen"]["silhouette"] for table in study["tables"]] == [[k, k] for k in [2, *ks[1:]]]
    assert methods["silhouette"]["hit_rate"] == pytest.approx(5 / 6)
    assert methods["always 2"]["hit_rate"] == 0
    assert study["friedman_p"] < 0.05
    assert {"method": "silhouette", "against": "always 2", "p": pytest.approx(2 / 2**5)} in study["wilcoxon"]
    assert {"method": "recommendation", "against": "always 2", "p": pytest.approx(2 / 2**6)} in study["wilcoxon"]
    assert study["sledgeh"]["accuracy"] >= study["sledgeh"]["default_accuracy"]
    tuned = service.client.run(
        made[0], "validate", labels=["truth"], indices=[{"name": "sledgeh", "weights": study["sledgeh"]["weights"]}]
    )
    assert tuned["result"]["candidates"][0]["scores"]["sledgeh"]["value"] >= 0
    assert "true k" in service.http.get(f"/v1/jobs/{job['id']}/report").text


def test_a_dataset_is_assembled_from_parts(service, blobs):
    parts = [service.upload(part)["id"] for part in (blobs[:100], blobs[100:][blobs.columns[::-1]])]
    joined = service.http.post("/v1/datasets/assembled", json={"parts": parts}).json()
    whole = service.upload(blobs)
    assert [{**c, "mean": 0} for c in joined["columns"]] == [{**c, "mean": 0} for c in whole["columns"]]
    labels_of_joined = service.client.labels(service.client.run(joined, **THREE))
    assert labels_of_joined == service.client.labels(service.client.run(whole, **THREE))
    odd = service.http.post("/v1/datasets/assembled", json={"parts": [parts[0], service.upload("y\n1\n2\n")["id"]]})
    assert "same columns" in odd.json()["detail"]


def test_the_client_takes_tables_and_raises_typed_errors(embedded):
    table = mixed_blobs(50)
    assert {embedded.client.upload(one)["rows"] for one in (table, table.to_pandas(), pl.from_arrow(table))} == {50}
    with pytest.raises(NotFound):
        embedded.client.clustering("cl_none")


@pytest.mark.parametrize("remote", [False, True])
def test_rowkin_run_prints_the_answer_and_writes_its_files(embedded, blobs, tmp_path, remote):
    with_markup = blobs.assign(c0=blobs["c0"].astype(str) + "[bold]\x1b[2J")
    with_markup.to_csv(tmp_path / "blobs.csv", index=False, sep=";", decimal=",")
    command = [ROWKIN, "run", "blobs.csv", "--truth", "truth", "--out", "out"]
    if remote:
        command += ["--url", embedded.url]
    done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert not logged_crashes(done.stderr)
    printed = done.stdout
    assert "3 clusters by" in printed
    assert "\x1b" not in printed
    assert pd.read_csv(tmp_path / "out/labels.csv")["cluster"].value_counts().tolist() == [80, 80, 80]
    assert "fall into 3 groups" in (tmp_path / "out/report.html").read_text()
    refused = subprocess.run([*command, "--exclude", "x9"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (refused.returncode, refused.stderr.strip()[:32]) == (1, "rowkin: There is no column 'x9'.")


def test_rowkin_run_cuts_one_cloud_into_the_k_that_was_asked_for(embedded, tmp_path):
    one_cloud().to_csv(tmp_path / "cloud.csv", index=False)
    command = [ROWKIN, "run", "cloud.csv", "--k", "4", "--out", ".", "--url", embedded.url]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert "One cloud, cut into 4 clusters" in printed
    assert set(pd.read_csv(tmp_path / "labels.csv")["cluster"]) == {0, 1, 2, 3}
    assert "cuts through one cloud" in (tmp_path / "report.html").read_text()
    recipe = json.loads((tmp_path / "recipe.json").read_text())
    assert (recipe["kind"], recipe["k"]) == ("cluster", 4)


def test_a_recipe_gives_the_same_labels_under_the_same_numbers(embedded, blobs):
    client = embedded.client
    dataset = embedded.upload(blobs)
    earlier = client.run(dataset, **THREE | {"k": 7})
    spec = {"algorithms": [{"name": "kmeans", "starts": 1}], "k": {"min": 4, "max": 5}, "truth": "truth", "seed": 3}
    for candidate in client.run(dataset, align_to=id_of(earlier), **spec)["result"]["candidates"]:
        clustering = client.clustering(candidate)
        assert clustering["details"] == candidate["details"]
        assert client.labels(client.run(dataset, **clustering["recipe"])) == client.labels(candidate)
    assert client.clustering(client.run(dataset, "validate", labels=["truth"]))["recipe"] is None
    assert client.clustering(client.run(dataset, "assign", clustering_id=id_of(earlier)))["recipe"] is None
