"""The way from received files to a dataset: a scratch folder to work in, and the move into the store."""

import os
import shutil
import socket
import tempfile
import time
from pathlib import Path

import psutil

from rowkin_store import datasets, pending_deletions
from rowkin_store.database import SECONDS_PER_DAY, Connection, new_id
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.problems import Fault, Refusal
from rowkin_store.reading.ingest import Ingested
from rowkin_store.settings import Settings
from rowkin_store.store import Store

SCRATCH_FOLDER = "uploads"
MAX_SCRATCH_SECONDS = SECONDS_PER_DAY
"""An older scratch folder is abandoned, even if it is another host's and its process cannot be looked for."""
MAX_STORING_SECONDS = 6 * 3600
"""A new dataset's blobs are deleted unless its row is committed within this time."""


def scratch(settings: Settings) -> tempfile.TemporaryDirectory[str]:
    """A folder for one upload, named for this process so that it can be cleared if the process is killed."""
    owner = f"{socket.gethostname()}@{os.getpid()}@"
    return tempfile.TemporaryDirectory(prefix=owner, dir=settings.folder(SCRATCH_FOLDER))


def clear_abandoned_scratch(settings: Settings) -> None:
    """Delete the scratch folders that killed processes have left."""
    for folder in settings.folder(SCRATCH_FOLDER).iterdir():
        if _is_abandoned(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    host, _, rest = folder.name.partition("@")
    pid, _, _ = rest.partition("@")
    if host == socket.gethostname() and not psutil.pid_exists(int(pid)):
        return True
    return time.time() - folder.stat().st_mtime > MAX_SCRATCH_SECONDS


def add_dataset(
    store: Store, request: IdempotentRequest, name: str, ingested: Ingested, table: Path, originals: list[Path]
) -> str:
    """Move a Parquet `table` and the files that it was read from into the store, and return the dataset's id.

    The blobs are scheduled for deletion until the row that owns them commits, so a crash in between leaves nothing.
    """
    datasets.check_profile_bytes(ingested.profile_bytes, store.settings.max_profile_bytes)
    dataset_id = new_id("ds")
    prefix = f"{request.workspace}/datasets/{dataset_id}"

    def create(connection: Connection) -> str:
        if not pending_deletions.cancel(connection, prefix):
            raise Refusal(Fault.UNAVAILABLE, "Storing the file took too long. Upload it again.")
        datasets.create(connection, request.workspace, dataset_id, name, prefix, ingested)
        return dataset_id

    with store.database.writing() as connection:
        pending_deletions.schedule(connection, prefix, MAX_STORING_SECONDS)
    try:
        datasets.store_files(store.blobs, prefix, table, originals)
    except Exception:
        store.blobs.delete(prefix)
        raise
    created_id = request.create_once(store.database, create)
    if created_id != dataset_id:  # A repeat of this request got there first.
        store.blobs.delete(prefix)
    return created_id
