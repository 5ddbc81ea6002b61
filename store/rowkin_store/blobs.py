"""Files too big for the database, in a folder or an object store. A blob is written once and never changed."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import obstore
import pyarrow as pa
import pyarrow.parquet as pq
from obstore.store import LocalStore

from rowkin_store.durable import durably
from rowkin_store.object_store import ObjectStore, RemoteParquet, StorageUnavailable
from rowkin_store.settings import Settings


class Blobs:
    """The blobs at `storage_url`. A path is relative and has forward slashes; a prefix is the path of a folder.

    A blob appears whole or not at all. Reading one that is not there raises `FileNotFoundError`.
    """

    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.folder("blobs"))
        self._settings = settings
        self._remote = ObjectStore(url) if "://" in url and not url.startswith("file://") else None
        self._folder = Path(url.removeprefix("file://")).absolute()
        """Used only if there is no `_remote`."""
        if not self._remote:
            self._folder.mkdir(parents=True, exist_ok=True)

    def check(self) -> None:
        """Raise `StorageUnavailable` within seconds if the blobs are out of reach."""
        if self._remote:
            self._remote.check()
        elif not os.access(self._folder, os.W_OK):
            raise StorageUnavailable(f"The folder {self._folder} is missing, or cannot be written.")

    def put(self, path: str, content: bytes) -> None:
        if self._remote:
            self._remote.put(path, io.BytesIO(content))
        else:
            with self.writer(path) as file:
                file.write(content)

    @contextmanager
    def writer(self, path: str) -> Iterator[pa.NativeFile]:
        """Open a file for a blob too big to hold in memory. The blob is stored when the block ends."""
        if self._remote:
            # Not the system's temporary folder, which in a container is often memory.
            with tempfile.TemporaryFile(dir=self._settings.folder()) as spool:
                with pa.OSFile(os.dup(spool.fileno()), "wb") as file:
                    yield file
                self._remote.put(path, spool)
        else:
            with durably(self._folder / path) as draft, pa.OSFile(str(draft), "wb") as file:
                yield file

    def move_in(self, path: str, file: Path) -> None:
        """Store a local file, which may be gone afterwards."""
        if self._remote:
            with file.open("rb") as content:
                self._remote.put(path, content)
        else:
            with durably(self._folder / path) as draft:
                shutil.move(file, draft)

    def get(self, path: str) -> bytes:
        if self._remote:
            return self._remote.get(path)
        return (self._folder / path).read_bytes()

    def open(self, path: str) -> pa.NativeFile:
        """Open a blob for reading ranges."""
        if self._remote:
            return pa.PythonFile(self._remote.open(path), mode="r")
        return pa.OSFile(str(self._folder / path))

    @contextmanager
    def open_parquet(self, path: str) -> Iterator[pq.ParquetFile]:
        """Open a Parquet blob for `read_row_group`, which then waits for an object store once, not for each column."""
        if self._remote:
            yield RemoteParquet(self._remote.open(path))
        else:
            with self.open(path) as file:
                yield pq.ParquetFile(file, pre_buffer=False)

    def paths(self, prefix: str) -> list[str]:
        """The path of every blob under the prefix, at any depth."""
        if self._remote:
            return self._remote.paths(prefix)
        return [entry["path"] for chunk in obstore.list(LocalStore(self._folder), prefix) for entry in chunk]

    def delete(self, prefix: str) -> None:
        """Delete everything under the prefix, with any file that a killed writer left half done."""
        if self._remote:
            self._remote.delete(self.paths(prefix))
        else:
            with suppress(FileNotFoundError):
                shutil.rmtree(self._folder / prefix)
