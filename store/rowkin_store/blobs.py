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

MULTIPART_ABOVE_BYTES = 2**24
READ_AHEAD_BYTES = 2**12
"""Small, because Arrow asks for exactly the ranges that it needs."""


class _ArrowReadable:
    """Wraps obstore's reader, whose `closed` is a method that Arrow would read as true."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.closed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._file.close()


class Blobs:
    """The blobs at `storage_url`. A path is relative and has forward slashes; a prefix is the path of a folder."""

    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.folder("blobs"))
        self._folder: Path | None = None
        """None for an object store."""
        self._store: Any
        if "://" in url and not url.startswith("file://"):
            self._store = from_url(url)
        else:
            self._folder = Path(url.removeprefix("file://"))
            self._store = LocalStore(self._folder, mkdir=True)

    def put(self, path: str, content: bytes) -> None:
        if self._folder:
            with self.writer(path) as file:
                file.write(content)
        else:
            obstore.put(self._store, path, content, use_multipart=len(content) > MULTIPART_ABOVE_BYTES)

    @contextmanager
    def writer(self, path: str) -> Iterator[pa.NativeFile]:
        """Open a file for a blob too big to hold in memory. The blob is stored when the block ends."""
        if self._folder:
            with _durably(self._folder / path) as target, pa.OSFile(str(target), "wb") as file:
                yield file
        else:
            with tempfile.NamedTemporaryFile() as spool:
                with pa.OSFile(spool.name, "wb") as file:
                    yield file
                self.move_in(path, Path(spool.name))

    def move_in(self, path: str, file: Path) -> None:
        """Store a local file, which may be gone afterwards."""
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
        """Open a blob for reading ranges, such as some of a Parquet file's row groups."""
        if self._folder:
            return pa.OSFile(str(self._folder / path))
        reader = obstore.open_reader(self._store, path, buffer_size=READ_AHEAD_BYTES)
        return pa.PythonFile(_ArrowReadable(reader), mode="r")

    def paths(self, prefix: str) -> list[str]:
        """The path of every blob under the prefix, at any depth."""
        return [entry["path"] for chunk in obstore.list(self._store, prefix) for entry in chunk]

    def delete(self, prefix: str) -> None:
        """Delete everything under the prefix, with any file that a killed writer left half done."""
        if self._folder:
            with suppress(FileNotFoundError):
                shutil.rmtree(self._folder / prefix)
        else:
            obstore.delete(self._store, self.paths(prefix))


@contextmanager
def _durably(target: Path) -> Iterator[Path]:
    """A row is about to refer to the file, so it must outlast a power cut, as must the folders made for it."""
    changed = [target]
    for folder in target.parents:
        changed.append(folder)
        if folder.exists():
            break
    target.parent.mkdir(parents=True, exist_ok=True)
    yield target
    if os.name == "posix":
        for path in changed:
            _flush_to_disk(path)


def _flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
