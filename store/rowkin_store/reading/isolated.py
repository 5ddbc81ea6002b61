"""Reads whatever is large or can expand without bound in a process of its own, so that no file can take the API down.

`Readers` is the API's side. Run as a program, this module is the reader process, which reads one file after another.
"""

import contextlib
import errno
import queue
from pathlib import Path
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.child_process import ChildDied, ChildProcess, ParentProcess
from rowkin_store.reading.formats import format_of
from rowkin_store.reading.ingest import Ingested, ingest
from rowkin_store.reading.options import ReadLimits, ReadOptions

MEMORY_FACTOR = 4
"""A reader may use this many times `max_in_memory_bytes`, since a file grows when it is parsed."""
MEMORY_CHECK_SECONDS = 0.05
MAX_IDLE_BYTES = 2**29
"""A reader that still holds this much after a file is replaced, which returns the memory to the system."""
MAX_IN_PROCESS_BYTES = 2**22
"""Even a stream of text is held a row group at a time, so only a small file is read in the API's own process."""


class _Request(BaseModel):
    path: Path
    target: Path
    options: ReadOptions
    limits: ReadLimits


class _Reply(BaseModel):
    outcome: Literal["read", "invalid", "too large", "disk full", "crashed"]
    message: str = ""
    ingested: Ingested | None = None


_Reader = ChildProcess[_Reply]


class Readers:
    """Keeps one spare reader waiting, since starting one takes longer than reading most files does."""

    def __init__(self) -> None:
        self._spare: queue.Queue[_Reader] = queue.Queue(maxsize=1)

    def warm(self) -> None:
        """Start a spare reader, unless there is one."""
        if self._spare.empty():
            self._keep_as_spare(_start_reader())

    def ingest(self, path: Path, target: Path, options: ReadOptions, limits: ReadLimits) -> Ingested:
        """Do what the function `ingest` does, in a reader process unless the file is small and plain text.

        Several threads may call this at once, and each gets a reader of its own.
        """
        file_format = format_of(path)
        if file_format == "text" and _is_small_and_plain(path, options):
            return ingest(path, target, options, limits)
        reply = self._read_in_child(_Request(path=path, target=target, options=options, limits=limits))
        if reply.ingested:
            return reply.ingested
        if reply.outcome == "disk full":
            raise OSError(errno.ENOSPC, "No space is left for the upload.")
        refusal = TooLarge if reply.outcome == "too large" else InvalidInput
        raise refusal(reply.message or f"The {file_format} file is damaged, or too big to read.")

    def close(self) -> None:
        with contextlib.suppress(queue.Empty):
            self._spare.get_nowait().kill()

    def _read_in_child(self, request: _Request) -> _Reply:
        reader = self._take_reader()
        is_reusable = False
        try:
            reply = _ask(reader, request)
            is_reusable = reply.outcome == "read" and reader.memory < MAX_IDLE_BYTES
            return reply
        finally:
            if is_reusable:
                self._keep_as_spare(reader)
            else:
                reader.kill()
                self.warm()

    def _take_reader(self) -> _Reader:
        with contextlib.suppress(queue.Empty):
            spare = self._spare.get_nowait()
            if spare.is_alive:
                return spare
            spare.kill()
        return _start_reader()

    def _keep_as_spare(self, reader: _Reader) -> None:
        try:
            self._spare.put_nowait(reader)
        except queue.Full:
            reader.kill()


def _start_reader() -> _Reader:
    # A parser's complaints may quote the file, and cells must stay out of the log.
    return ChildProcess(__name__, _Reply, discard_stderr=True)


def _ask(reader: _Reader, request: _Request) -> _Reply:
    """Wait for the reader's reply. Raises `TooLarge` if it passes its memory limit meanwhile."""
    max_bytes = MEMORY_FACTOR * request.limits.max_in_memory_bytes
    reader.send(request)
    try:
        while (reply := reader.receive(MEMORY_CHECK_SECONDS)) is None:
            if reader.memory > max_bytes:
                raise TooLarge(f"Reading the file takes more than {max_bytes:,} bytes of memory. Save it as CSV.")
    except ChildDied:
        return _Reply(outcome="crashed")
    return reply


def _is_small_and_plain(text_file: Path, options: ReadOptions) -> bool:
    """Text in a wide encoding may turn out to be JSON once it is decoded, and JSON is read whole."""
    with text_file.open("rb") as file:
        has_zero_bytes = b"\0" in file.read(256)
    if has_zero_bytes or options.encoding:
        return False
    return text_file.stat().st_size < MAX_IN_PROCESS_BYTES


def _read(request: _Request) -> _Reply:
    try:
        ingested = ingest(request.path, request.target, request.options, request.limits)
    except InvalidInput as refusal:
        message = str(refusal).encode(errors="replace").decode()  # JSON cannot carry a lone surrogate.
        return _Reply(outcome="too large" if isinstance(refusal, TooLarge) else "invalid", message=message)
    except OSError as error:
        return _Reply(outcome="disk full" if error.errno in (errno.ENOSPC, errno.EFBIG) else "crashed")
    return _Reply(outcome="read", ingested=ingested)


def _serve() -> None:
    parent = ParentProcess()
    pa.array([0])  # Arrow's first conversion loads more libraries, which the first file should not wait for.
    while True:
        parent.send(_read(parent.receive(_Request)))
        pa.default_memory_pool().release_unused()


if __name__ == "__main__":
    _serve()
