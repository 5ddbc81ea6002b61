"""Files too big for the database, in a folder or an object store. A blob is written once and never changed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import obstore
import pyarrow as pa
from obstore.store import LocalStore, from_url

from rowkin_store.settings import Settings


class _AsFile:
    """obstore's reader has `closed` as a method, which Arrow reads as true."""

    def __init__(self, file: Any) -> None:
        self._file, self.closed = file, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._file.close()


class Blobs:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.folder("blobs"))
        self._store: Any = from_url(url) if "://" in url and not url.startswith("file://") else None
        self._folder = None if self._store else Path(url.removeprefix("file://"))
        if self._folder:
            self._store = LocalStore(self._folder, mkdir=True)

    def put(self, path: str, content: bytes) -> None:
        if self._folder:
            with self.writer(path) as file:
                file.write(content)
        else:
            obstore.put(self._store, path, content, use_multipart=len(content) > 1 << 24)

    @contextmanager
    def writer(self, path: str) -> Iterator[pa.NativeFile]:
        """For a blob too big to hold in memory."""
        if self._folder:
            with _durably(self._folder / path) as target, pa.OSFile(str(target), "wb") as file:
                yield file
        else:
            with tempfile.NamedTemporaryFile() as spool:
                with pa.OSFile(spool.name, "wb") as file:
                    yield file
                self.move_in(path, Path(spool.name))

    def move_in(self, path: str, file: Path) -> None:
        if self._folder:
            with _durably(self._folder / path) as target:
                shutil.move(file, target)
        else:
            obstore.put(self._store, path, file)

    def get(self, path: str) -> bytes:
        if self._folder:
            return (self._folder / path).read_bytes()
        return obstore.get(self._store, path).bytes().to_bytes()

    def open(self, path: str) -> pa.NativeFile:
        """For reading ranges, such as some of a Parquet file's row groups."""
        if self._folder:
            return pa.OSFile(str(self._folder / path))
        return pa.PythonFile(_AsFile(obstore.open_reader(self._store, path, buffer_size=1 << 12)), mode="r")

    def paths(self, prefix: str) -> list[str]:
        return [entry["path"] for chunk in obstore.list(self._store, prefix) for entry in chunk]

    def delete(self, prefix: str) -> None:
        """Everything under the prefix, with any file that a killed writer left half done."""
        if self._folder:
            with suppress(FileNotFoundError):
                shutil.rmtree(self._folder / prefix)
        else:
            obstore.delete(self._store, self.paths(prefix))


@contextmanager
def _durably(target: Path) -> Iterator[Path]:
    """A row is about to refer to the file, so it must outlast a power cut, as must the folders made for it."""
    existing = next(place for place, folder in enumerate(target.parents) if folder.exists())
    target.parent.mkdir(parents=True, exist_ok=True)
    yield target
    for path in (target, *target.parents[: existing + 1]) if os.name == "posix" else ():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
