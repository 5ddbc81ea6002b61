"""An object store such as S3, where each request takes milliseconds and may fail for a while."""

import asyncio
import io
import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property, lru_cache, partial
from typing import IO, Any

import obstore
import pyarrow as pa
import pyarrow.parquet as pq
from obstore.exceptions import BaseError, NotSupportedError
from obstore.store import from_url

from rowkin.errors import InvalidInput

OUTAGE_SECONDS = 30
"""How long a request that fails is sent again."""
CHECK_SECONDS = 3
MULTIPART_ABOVE_BYTES = 2**24
BLOCK_BYTES = 2**18
"""The least that a read fetches. A request for less takes as long."""
KEPT_BLOCKS = 32

_BACKOFF = {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=1), "base": 3}


class StorageUnavailable(OSError):
    """The blobs cannot be reached. The text says why, and holds no secret and no cell, so it can be logged."""


class ObjectStore:
    """The objects under a URL such as `s3://bucket/prefix`. Its methods raise `StorageUnavailable`."""

    def __init__(self, url: str) -> None:
        self._url = url
        # obstore stops at whichever limit it meets first, and only the time is meant to count.
        self._store = self._connect(OUTAGE_SECONDS, retries=10_000)

    def _connect(self, seconds: float, retries: int) -> Any:
        retry: Any = {"retry_timeout": timedelta(seconds=seconds), "max_retries": retries, "backoff": _BACKOFF}
        try:
            return from_url(self._url, retry_config=retry)
        except (BaseError, ValueError) as error:
            raise InvalidInput(f"ROWKIN_STORAGE_URL cannot be used: {_cause(error)}") from None

    @cached_property
    def _impatient_store(self) -> Any:
        return self._connect(CHECK_SECONDS, retries=1)

    def check(self) -> None:
        """Fail within seconds unless the bucket exists and takes these credentials."""

        async def list_nothing() -> None:
            # obstore's own timeout cannot be set without losing the other options from the environment.
            async with asyncio.timeout(CHECK_SECONDS):
                await obstore.list_with_delimiter_async(self._impatient_store, "readiness")

        try:
            with _named_failures():
                asyncio.run(list_nothing())
        except TimeoutError:
            raise StorageUnavailable(f"The object store did not answer within {CHECK_SECONDS} seconds.") from None

    def put(self, path: str, content: IO[bytes]) -> None:
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        with _named_failures():
            obstore.put(self._store, path, content, use_multipart=size > MULTIPART_ABOVE_BYTES)

    def get(self, path: str) -> bytes:
        with _named_failures():
            return obstore.get(self._store, path).bytes().to_bytes()

    def open(self, path: str) -> RemoteFile:
        return RemoteFile(self._store, path)

    def paths(self, prefix: str) -> list[str]:
        with _named_failures():
            return [entry["path"] for chunk in obstore.list(self._store, prefix) for entry in chunk]

    def delete(self, paths: list[str]) -> None:
        with _named_failures():
            obstore.delete(self._store, paths)


class RemoteFile(io.RawIOBase):
    """An object as a file. Small reads share blocks, and `fetch` gets many ranges at once."""

    def __init__(self, store: Any, path: str) -> None:
        self._get_ranges = partial(_get_ranges, store, path)
        self._position = 0
        self._size, tail = _get_tail(store, path)
        self._tail = (self._size - len(tail), tail)
        self._fetched = [self._tail]
        """Ranges by their start, in order."""
        self._block = lru_cache(KEPT_BLOCKS)(partial(_get_block, store, path, self._size))

    def fetch(self, ranges: list[range]) -> None:
        """Get the ranges that are about to be read, in as few requests as may be, and drop those got before."""
        self._fetched = [self._tail]
        wanted = [part for part in ranges if self._held(part) is None]
        contents = self._get_ranges(wanted)
        self._fetched += [(part.start, content) for part, content in zip(wanted, contents, strict=True)]
        self._fetched.sort(key=lambda fetched: fetched[0])

    def read(self, size: int | None = -1) -> bytes:
        return bytes(self.read_buffer(size))

    def read_buffer(self, size: int | None = -1) -> memoryview:
        """Arrow calls this in place of `read`, to save a copy."""
        stop = self._size if size is None or size < 0 else min(self._size, self._position + size)
        part = range(self._position, stop)
        self._position += len(part)
        if not part:
            return memoryview(b"")
        held = self._held(part)
        if held is not None:
            return held
        if len(part) > BLOCK_BYTES:
            return self._get_ranges([part])[0]
        first, offset = divmod(part.start, BLOCK_BYTES)
        last = (part.stop - 1) // BLOCK_BYTES
        blocks = self._block(first) if first == last else memoryview(b"".join(map(self._block, (first, last))))
        return blocks[offset : offset + len(part)]

    def _held(self, part: range) -> memoryview | None:
        place = bisect_right(self._fetched, part.start, key=lambda fetched: fetched[0]) - 1
        for start, content in (self._fetched[place], self._tail):
            if start <= part.start and part.stop <= start + len(content):
                return content[part.start - start : part.stop - start]
        return None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class RemoteParquet(pq.ParquetFile):
    """Fetches the wanted columns of a row group together. Arrow would ask for one after another."""

    def __init__(self, file: RemoteFile) -> None:
        super().__init__(pa.PythonFile(file, mode="r"), pre_buffer=False)
        self._file = file

    def read_row_group(self, i: int, columns: list[str], **options: Any) -> pa.Table:
        wanted = set(columns)
        group = self.metadata.row_group(i)
        places = [place for place, path in enumerate(self.reader.column_paths) if path[0] in wanted]
        self._file.fetch([_bytes_of(group.column(place)) for place in places])
        table = super().read_row_group(i, columns, **options)
        self._file.fetch([])  # Frees the bytes, which a slow download would otherwise hold beside the table.
        return table


def _bytes_of(chunk: pq.ColumnChunkMetaData) -> range:
    start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
    return range(start, start + chunk.total_compressed_size)


def _get_tail(store: Any, path: str) -> tuple[int, memoryview]:
    """The object's size and its last block, which is what Parquet and Arrow read first."""
    with _named_failures():
        try:
            reply = obstore.get(store, path, options={"range": {"suffix": BLOCK_BYTES}})
        except BaseError as error:
            # Some stores give no suffix of an empty object, and Azure none at all.
            if not isinstance(error, NotSupportedError) and "416 Range Not Satisfiable" not in str(error):
                raise
            return obstore.head(store, path)["size"], memoryview(b"")
        return reply.meta["size"], memoryview(reply.bytes())


def _get_ranges(store: Any, path: str, ranges: list[range]) -> list[memoryview]:
    """obstore joins ranges that lie close together, and sends the requests that remain at the same time."""
    starts = [part.start for part in ranges]
    ends = [part.stop for part in ranges]
    with _named_failures():
        return [memoryview(content) for content in obstore.get_ranges(store, path, starts=starts, ends=ends)]


def _get_block(store: Any, path: str, size: int, number: int) -> memoryview:
    start = number * BLOCK_BYTES
    return _get_ranges(store, path, [range(start, min(size, start + BLOCK_BYTES))])[0]


@contextmanager
def _named_failures() -> Iterator[None]:
    """A missing object still raises `FileNotFoundError`."""
    try:
        yield
    except BaseError as error:
        raise StorageUnavailable(_cause(error)) from None


def _cause(error: Exception) -> str:
    """obstore's text without its debugging dump. Of S3's XML, which may repeat the signed request, only the code."""
    summary, _, _ = str(error).partition("\n\nDebug source")
    summary, _, reply = summary.partition("<")
    return " ".join([summary.strip(), *re.findall(r"Code>(\w+)</Code", reply)])
