"""Backups, against a service that is running, has crashed or has lost its files."""

import os
import shutil
import signal
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest

from rowkin.errors import InvalidInput
from rowkin_store import backup, datasets, pending_deletions, tables
from rowkin_store.blobs import Blobs
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from tests.s3 import BUCKET
from tests.servers import ROWKIN, Stack, scalars, until

JOB = {"kind": "cluster", "algorithm": {"name": "kmeans"}, "k": 2, "indices": []}


def refusal(env, *arguments):
    done = subprocess.run([ROWKIN, *arguments], env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A backup of a running service, which then changed its data and was killed. Yields all that it left."""
    folder = tmp_path_factory.mktemp("history")
    archive = folder / "backup.zip"
    with Stack(folder) as stack:
        kept = stack.upload("x\n1\n2\n8\n9\n")
        job = stack.client.run(kept, **JOB)
        stack.client.run(None, "generate", generator="catbird", rows=50, k=2)
        labels = stack.client.labels(job)
        stack.command("backup", archive)
        stack.client.call("DELETE", f"/v1/datasets/{kept['id']}", params={"cascade": True})
        later = stack.upload("y\n5\n6\n")
        while_running = refusal(stack.env, "restore", archive, "--replace")
        assert stack.http.get(f"/v1/datasets/{later['id']}").is_success
        stack.api.stop(signal.SIGKILL)
    assert (folder / "data/rowkin.db-wal").stat().st_size
    return {
        "folder": folder,
        "archive": archive,
        "job": job,
        "labels": labels,
        "later": later,
        "running": while_running,
    }


@pytest.fixture
def open_store(tmp_path):
    stores = []

    def open_one(name="data", **settings):
        stores.append(Store.open(Settings(data_dir=tmp_path / name, **settings)))
        return stores[-1]

    yield open_one
    for store in stores:
        store.database.engine.dispose()


@pytest.fixture
def crashed(history, tmp_path, open_store):
    shutil.copytree(history["folder"] / "data", tmp_path / "data")
    return open_store()


@pytest.fixture
def restored(history, open_store):
    store = open_store("restored")
    backup.restore(store, history["archive"], replace=False)
    return store


def dataset_ids(store):
    return set(scalars(store, tables.datasets.select().with_only_columns(tables.datasets.c.id)))


def test_a_restore_after_a_crash_gives_the_backups_data_and_no_other(history, crashed, tmp_path):
    with pytest.raises(InvalidInput, match="--replace"):
        backup.restore(crashed, history["archive"], replace=False)
    shutil.copytree(history["folder"] / "data", tmp_path / "data", dirs_exist_ok=True)  # The stale log is back.
    backup.restore(crashed, history["archive"], replace=True)
    with Stack(tmp_path) as stack:
        assert stack.job(history["job"]) == history["job"]
        assert stack.client.labels(history["job"]) == history["labels"]
        assert stack.http.get(f"/v1/datasets/{history['later']['id']}").status_code == 404
        until(lambda: not crashed.blobs.paths(f"default/datasets/{history['later']['id']}"))
        for dataset in dataset_ids(crashed):
            assert stack.client.run(dataset, **JOB | {"algorithm": {"name": "kprototypes"}})["status"] == "succeeded"


def test_a_running_service_is_not_restored_over(history):
    assert "Stop the service first" in history["running"]


def test_a_service_is_noticed_even_if_its_database_is_damaged(history, restored):
    dataset_ids(restored)  # Leaves an idle connection, as a service has.
    folder = restored.settings.data_dir
    # Other processes, since one that closes a file loses all its locks on it.
    damage = ["dd", "if=/dev/zero", f"of={folder}/rowkin.db", "count=1", "conv=notrunc"]
    subprocess.run(damage, check=True, capture_output=True)
    env = os.environ | {"ROWKIN_DATA_DIR": str(folder)}
    assert "Stop the service" in refusal(env, "restore", history["archive"], "--replace")


@pytest.mark.parametrize("damage", ["deleted", "overwritten"])
def test_a_stale_log_beside_a_lost_database_is_not_replayed(history, crashed, restored, damage):
    file = crashed.settings.data_dir / "rowkin.db"
    if damage == "deleted":
        file.unlink()
    else:
        file.write_bytes(b"not a database" * 999)
        file.with_name("rowkin.db-wal").write_bytes(b"nor a log" * 999)
    backup.restore(crashed, history["archive"], replace=damage == "overwritten")
    assert dataset_ids(crashed) == dataset_ids(restored)


def test_no_damaged_archive_changes_anything(history, crashed, tmp_path):
    whole = history["archive"].read_bytes()
    archives = [whole[:size] for size in (0, 100, len(whole) // 2, len(whole) - 1)]
    with zipfile.ZipFile(history["archive"]) as members:
        places = [member.header_offset + 30 + len(member.filename) + 21 for member in members.infolist()]
    archives += [whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :] for place in places]
    before = files_in(tmp_path / "data")
    for content in archives:
        (tmp_path / "damaged.zip").write_bytes(content)
        with pytest.raises(InvalidInput, match="Nothing was changed"):
            backup.restore(crashed, tmp_path / "damaged.zip", replace=True)
    assert files_in(tmp_path / "data") == before


def test_an_archive_writes_only_among_the_blobs(history, crashed, tmp_path):
    archive = shutil.copy(history["archive"], tmp_path)
    with zipfile.ZipFile(archive, "a") as members:
        members.writestr("blobs/../outside", "")
    with pytest.raises(InvalidInput, match="not from `rowkin backup`"):
        backup.restore(crashed, archive, replace=True)


def test_a_backup_of_a_later_release_is_refused(restored, open_store, tmp_path):
    with closing(sqlite3.connect(restored.settings.data_dir / "rowkin.db", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    backup.back_up(restored, tmp_path / "later.zip")
    with pytest.raises(InvalidInput, match="later release"):
        backup.restore(open_store(), tmp_path / "later.zip", replace=False)


def test_a_restore_that_is_cut_short_leaves_the_old_data(history, crashed, tmp_path):
    dataset_id = history["job"]["spec"]["dataset_id"]
    (tmp_path / "data/blobs/default/datasets" / dataset_id).write_text("a file where a folder must go")
    with pytest.raises(FileExistsError):
        backup.restore(crashed, history["archive"], replace=True)
    assert history["later"]["id"] in dataset_ids(crashed)
    assert dataset_id not in dataset_ids(crashed)


def test_what_is_deleted_during_a_backup_is_not_left_half_in_it(history, restored, open_store, tmp_path):
    dataset_id = history["job"]["spec"]["dataset_id"]

    class DeletedMeanwhile(Blobs):
        def open(self, path):
            if dataset_id in dataset_ids(restored):
                with restored.database.writing() as connection:
                    datasets.delete(connection, "default", dataset_id, cascade=True)
                pending_deletions.delete_due(restored.database, self)
            return super().open(path)

    backup.back_up(Store(restored.settings, restored.database, DeletedMeanwhile(restored.settings)), tmp_path / "b.zip")
    again = open_store()
    backup.restore(again, tmp_path / "b.zip", replace=False)
    assert len(dataset_ids(again)) == 1
    assert dataset_ids(again) == dataset_ids(restored)
    assert again.blobs.paths("") == restored.blobs.paths("")


def test_a_backup_that_would_be_useless_is_not_made(history, restored, open_store, tmp_path):
    target = tmp_path / "backups/new.zip"
    with pytest.raises(InvalidInput, match="ROWKIN_DATA_DIR"):
        backup.back_up(open_store("elsewhere"), target)
    with pytest.raises(InvalidInput, match="ROWKIN_STORAGE_URL"):
        backup.back_up(open_store("restored", storage_url=str(tmp_path / "empty")), target)
    with pytest.raises(InvalidInput, match="pg_dump"):
        backup.back_up(open_store(database_url="postgresql://127.0.0.1:1/never_called"), target)
    with pytest.raises(InvalidInput, match="exists already"):
        backup.back_up(restored, history["archive"])
    assert list(target.parent.iterdir()) == []
    assert history["archive"].stat().st_mode & 0o077 == 0


def test_blobs_move_between_a_folder_and_an_object_store(history, open_store, s3, tmp_path, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    remote = open_store(storage_url=f"s3://{BUCKET}/backup")
    backup.restore(remote, history["archive"], replace=False)
    backup.back_up(remote, tmp_path / "again.zip")
    with zipfile.ZipFile(history["archive"]) as first, zipfile.ZipFile(tmp_path / "again.zip") as second:
        assert second.namelist() == first.namelist()
        assert all(second.read(name) == first.read(name) for name in first.namelist() if name != backup.DATABASE)
