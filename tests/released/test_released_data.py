"""What each release stored opens whole, and gives the answers that the release gave. `record.py` wrote the archives."""

import json
import sqlite3
import subprocess
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from rowkin_store.backup import back_up
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from tests.released.record import SHARD_CELLS
from tests.servers import Stack, program, until

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def unpacked(archive, folder):
    """Returns the archive's answers."""
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text())


class Restored:
    """Stands in for a Postgres server, and restores a dump into each new database."""

    def __init__(self, postgres, dump):
        self.postgres = postgres
        self.dump = dump

    def new_database(self):
        url = self.postgres.new_database()
        subprocess.run([program("pg_restore"), "--exit-on-error", "-d", url, self.dump], check=True)
        return url


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def upgraded(request, tmp_path_factory):
    """Today's service on a release's data, and the release's answers."""
    folder = tmp_path_factory.mktemp("released")
    answers = unpacked(request.param, folder)
    dump = folder / "rowkin.dump"
    postgres = Restored(request.getfixturevalue("postgres"), dump) if dump.exists() else None
    with Stack(folder, postgres, shard_cells=SHARD_CELLS, lease_seconds=3) as stack:
        stack.http.headers["Authorization"] = f"Bearer {answers['key']}"
        yield stack, answers


def assert_holds(found, recorded, where):
    """`found` has all that was recorded. A later release may add fields, and another processor may round otherwise."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for place, value in enumerate(recorded):
            assert_holds(found[place], value, f"{where}[{place}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-7, abs=1e-7), where
    else:
        assert found == recorded, where


def without_descriptors(nested_set):
    return {name: value for name, value in nested_set.items() if name != "descriptors"}


def assert_same_but_for_rating(found_sets, recorded_sets, where):
    """The other columns have the same descriptors in the same order, as far as both lists have room for them."""
    for found, recorded in zip(found_sets, recorded_sets, strict=True):
        now, then = ([one for one in own["descriptors"] if one["column"] != "rating"] for own in (found, recorded))
        common = min(len(now), len(then))
        assert len(found["descriptors"]) == len(recorded["descriptors"]), where
        assert_holds(now[:common], then[:common], where)


def mended(exchange):
    """The recorded reply, except for two things that have changed since 0.1.0.

    A row with no evidence is novel. A hierarchy's sets are described on request, and so have the ordinal `rating` as
    higher or lower, which also changes the order of their descriptors.
    """
    reply = exchange["reply"]
    if "sets" in reply:
        return reply | {"sets": list(map(without_descriptors, reply["sets"]))}
    if "assignments" not in reply:
        return reply
    assignments = []
    for row, one in zip(exchange["body"]["rows"], reply["assignments"], strict=True):
        is_empty = not any(cell not in (None, []) for cell in row.values()) and one["cluster"] is not None
        assignments.append(one | {"novel": True, "no_evidence": True} if is_empty else one)
    return {"assignments": assignments}


def finished(stack, job_id):
    def ended():
        job = stack.http.get(f"/v1/jobs/{job_id}", headers={"Prefer": "wait=10"}).json()
        return None if job["status"] in ("queued", "running") else job

    job = until(ended)
    assert job["status"] == "succeeded", job["error"]
    return job["result"]


def run(stack, **request):
    return finished(stack, stack.http.post("/v1/jobs", json=request).raise_for_status().json()["id"])


def recorded_clusterings(answers):
    return [one["reply"] for one in answers["exchanges"] if one["path"].split("/")[-2] == "clusterings"]


def labels_of(stack, clustering):
    rows = stack.http.get(f"/v1/clusterings/{clustering['clustering_id']}/labels?format=json").json()
    return [row["cluster"] for row in rows]


def test_every_request_gets_the_releases_answer(upgraded):
    stack, answers = upgraded
    for exchange in answers["exchanges"]:
        reply = stack.http.request(exchange["method"], exchange["path"], json=exchange["body"])
        assert_holds(reply.raise_for_status().json(), mended(exchange), exchange["path"])
        if "sets" in exchange["reply"]:
            assert_same_but_for_rating(reply.json()["sets"], exchange["reply"]["sets"], exchange["path"])


def test_every_model_scores_its_own_dataset_as_it_labelled_it(upgraded):
    stack, answers = upgraded
    for old in recorded_clusterings(answers):
        if old["algorithm"] == "given":  # A row that had no label is now placed by its neighbours.
            continue
        result = run(stack, kind="assign", dataset_id=old["dataset_id"], clustering_id=old["clustering_id"])
        assert labels_of(stack, result["candidates"][0]) == labels_of(stack, old), old["variant"]


def test_new_jobs_and_reports_build_on_an_old_clustering(upgraded):
    stack, answers = upgraded
    old = recorded_clusterings(answers)[0]
    request = stack.http.get(f"/v1/jobs/{old['job_id']}").json()["spec"]
    refit = run(stack, **request | {"align_to": old["clustering_id"]})["candidates"][0]
    assert stack.http.get(f"/v1/clusterings/{refit['clustering_id']}").json()["clusters"][0]["name"] == "Regulars"
    stability = run(stack, kind="stability", clustering_id=old["clustering_id"], resamples=3)["stability"]
    assert min(cluster["jaccard"] for cluster in stability["clusters"]) > 0.9
    assert "Regulars" in stack.http.get(f"/v1/jobs/{old['job_id']}/report").text


def test_an_old_sweeps_best_is_its_recommendation(upgraded):
    stack, answers = upgraded
    sweeps = [one for one in answers["exchanges"] if "/jobs/" in one["path"] and one["reply"]["kind"] == "sweep"]
    recommending = [one for one in sweeps if one["reply"]["result"]["recommended"]]
    assert recommending
    for exchange in recommending:
        recommended = exchange["reply"]["result"]["recommended"]
        job = stack.http.get(exchange["path"]).json()
        assert job["result"]["best"] == {name: recommended[name] for name in ("clustering_id", "algorithm", "k")}
    assert "The rows fall into" in stack.http.get(f"{recommending[0]['path']}/report").text


def test_no_job_is_lost_in_an_upgrade(upgraded):
    stack, answers = upgraded
    if "interrupted" in answers:
        result = finished(stack, answers["interrupted"]["id"])
        assert result["candidates"][0]["sizes"] == answers["interrupted"]["sizes"]
    jobs = stack.http.get("/v1/jobs", params={"page_size": 200}).json()["items"]
    assert {job["status"] for job in jobs} == {"succeeded"}


def test_a_data_folder_that_was_recorded_elsewhere(shared, tmp_path):
    answers = unpacked(shared / "released/0.1.0.tar.gz", tmp_path)
    with Stack(tmp_path) as stack:
        for old in answers["clusterings"]:
            clustering = stack.client.clustering(old["clustering_id"])
            assert [cluster["name"] for cluster in clustering["clusters"]] == old["names"]
            assert labels_of(stack, old) == old["labels"]
            assignments = stack.client.assign(old["clustering_id"], answers["rows"])
            assert [one["cluster"] for one in assignments] == old["assigned"]


def test_a_backup_made_before_the_upgrade_unzips_to_the_releases_own_data(tmp_path):
    def contents_of(folder):
        blobs = {path.relative_to(folder): path.read_bytes() for path in folder.glob("blobs/**/*") if path.is_file()}
        with closing(sqlite3.connect(folder / "rowkin.db")) as database:
            return blobs, sorted(database.iterdump())

    unpacked(Path(__file__).with_name("0.1.0-sqlite.tar.xz"), tmp_path)
    released = contents_of(tmp_path / "data")
    store = Store.open(Settings(data_dir=tmp_path / "data"))
    back_up(store, tmp_path / "backup.zip")
    store.database.engine.dispose()
    with zipfile.ZipFile(tmp_path / "backup.zip") as members:
        members.extractall(tmp_path / "back")
    assert contents_of(tmp_path / "back") == released
