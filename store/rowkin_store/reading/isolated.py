"""Reads formats that can expand without bound in a process of their own, so that no file can take the API down."""

import contextlib
import errno
import queue
import subprocess
import sys
from concurrent import futures
from pathlib import Path
from typing import IO, Literal, cast

import psutil
import pyarrow as pa
from pydantic import BaseModel

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.formats import format_of
from rowkin_store.reading.ingest import Ingested, ingest
from rowkin_store.reading.options import ReadLimits, ReadOptions

BLOATED_BYTES = 2**29
HARMLESS_PAIRS_BYTES = 2**26


class _Request(BaseModel):
    path: Path
    target: Path
    options: ReadOptions
    limits: ReadLimits


class _Reply(BaseModel):
    outcome: Literal["read", "invalid", "too large", "disk full", "crashed"]
    message: str = ""
    read: Ingested | None = None


class _Reader:
    """A process that reads one file after another, and ends when its input closes."""

    def __init__(self) -> None:
        pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._requests, self._replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        self._listener = futures.ThreadPoolExecutor(1)

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    @property
    def memory(self) -> int:
        return psutil.Process(self._child.pid).memory_info().rss

    def ask(self, request: _Request) -> _Reply:
        most = 4 * request.limits.max_in_memory_bytes
        with contextlib.suppress(BrokenPipeError):
            self._requests.write(request.model_dump_json().encode() + b"\n")
            self._requests.flush()
        answer = self._listener.submit(self._replies.readline)
        while not futures.wait([answer], timeout=0.05).done:
            if self.memory > most:
                raise TooLarge(f"Reading the file takes more than {most:,} bytes of memory. Save it as CSV.")
        line = answer.result()
        return _Reply.model_validate_json(line) if line.endswith(b"\n") else _Reply(outcome="crashed")

    def close(self) -> None:
        self._child.kill()
        self._listener.shutdown()
        self._child.communicate()


class Readers:
    """Keeps one reader waiting, since starting one takes longer than most files do."""

    def __init__(self) -> None:
        self._idle: queue.Queue[_Reader] = queue.Queue(1)

    def warm(self) -> None:
        if self._idle.empty():
            self._keep(_Reader())

    def ingest(self, path: Path, target: Path, options: ReadOptions, limits: ReadLimits) -> Ingested:
        kind = format_of(path)
        if kind == "text" and _streams(path, options):
            return ingest(path, target, options, limits)
        reader, reply = self._take(), None
        try:
            reply = reader.ask(_Request(path=path, target=target, options=options, limits=limits))
        finally:
            if reply and reply.read and reader.memory < BLOATED_BYTES:
                self._keep(reader)
            else:
                reader.close()
                self.warm()
        if reply.read:
            return reply.read
        if reply.outcome == "disk full":
            raise OSError(errno.ENOSPC, "No space is left for the upload.")
        refusal = TooLarge if reply.outcome == "too large" else InvalidInput
        raise refusal(reply.message or f"The {kind} file is damaged, or too big to read.")

    def close(self) -> None:
        with contextlib.suppress(queue.Empty):
            self._idle.get_nowait().close()

    def _take(self) -> _Reader:
        with contextlib.suppress(queue.Empty):
            if (reader := self._idle.get_nowait()).is_alive:
                return reader
            reader.close()
        return _Reader()

    def _keep(self, reader: _Reader) -> None:
        try:
            self._idle.put_nowait(reader)
        except queue.Full:
            reader.close()


def _streams(text: Path, options: ReadOptions) -> bool:
    """Text in a wide encoding may turn out to be JSON."""
    with text.open("rb") as file:
        is_wide = b"\0" in file.read(256) or options.encoding
    return not is_wide and (options.layout != "pairs" or text.stat().st_size < HARMLESS_PAIRS_BYTES)


def _answer(request: _Request) -> _Reply:
    try:
        return _Reply(outcome="read", read=ingest(request.path, request.target, request.options, request.limits))
    except InvalidInput as refusal:
        message = str(refusal).encode(errors="replace").decode()
        return _Reply(outcome="too large" if isinstance(refusal, TooLarge) else "invalid", message=message)
    except OSError as error:
        return _Reply(outcome="disk full" if error.errno in (errno.ENOSPC, errno.EFBIG) else "crashed")


if __name__ == "__main__":
    pa.array([0])  # Arrow's first conversion loads more libraries.
    for line in sys.stdin.buffer:
        print(_answer(_Request.model_validate_json(line)).model_dump_json(ensure_ascii=True), flush=True)
        pa.default_memory_pool().release_unused()
