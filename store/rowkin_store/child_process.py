"""Both ends of a Python child process that exchanges pydantic models with its parent, as lines of JSON.

Work runs in a child when it must be possible to stop it at any moment, or when it may crash or take too much memory.
The parent holds a `ChildProcess`, and the child's module opens a `ParentProcess`. The child lives no longer than its
standard input stays open, so it ends with its parent however that ends.
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import IO, cast

import psutil
from pydantic import BaseModel


class ChildDied(Exception):
    """The child has ended, and every message that it completed has been received."""


class ChildProcess[Received: BaseModel]:
    """The parent's end. Its owner must call `kill`, even after the child has died, to release the pipes."""

    def __init__(
        self,
        module: str,
        message_type: type[Received],
        *,
        arguments: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        discard_stderr: bool = False,
    ) -> None:
        """Start `python -m module`, without waiting for it to load.

        The child sends messages of `message_type`. `environment` is added to that of this process.
        """
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if discard_stderr else None,
            env={**os.environ, **(environment or {})},
            start_new_session=True,  # Ctrl-C then reaches only the parent, which decides what becomes of the work.
        )
        self._to_child = cast(IO[bytes], self._process.stdin)
        self._from_child = cast(IO[bytes], self._process.stdout)
        self._messages: queue.SimpleQueue[Received | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(message_type,), daemon=True).start()

    @property
    def is_alive(self) -> bool:
        """A killed child shows no memory at once, while its exit shows only after its last thread has gone."""
        return self._process.poll() is None and self.memory > 0

    @property
    def memory(self) -> int:
        """The child's resident bytes, or 0 once it has ended."""
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def send(self, message: BaseModel) -> None:
        """If the child has died, the message is dropped and `receive` reports the death."""
        with contextlib.suppress(BrokenPipeError):
            _write_line(self._to_child, message)

    def receive(self, timeout: float) -> Received | None:
        """Return the next message, or None if none comes within `timeout` seconds. Raises `ChildDied`."""
        try:
            message = self._messages.get(timeout=timeout)
        except queue.Empty:
            return None
        if message is None:
            self._messages.put(None)  # For the next call.
            raise ChildDied
        return message

    def kill(self) -> None:
        """End the child and the processes that it started, and wait until the child is gone."""
        if self.is_alive:
            _kill_children_of(self._process.pid)
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._to_child.close()

    def _listen(self, message_type: type[Received]) -> None:
        """Queue each message, and then None for the end of the output."""
        try:
            with self._from_child:
                for line in self._from_child:
                    if line.endswith(b"\n"):  # A child that dies while writing leaves part of a line.
                        self._messages.put(message_type.model_validate_json(line))
        finally:
            self._messages.put(None)


class ParentProcess:
    """The child's end, to be opened once and early.

    It takes over standard input and output. Whatever is printed from then on, even by native code, goes to standard
    error.
    """

    def __init__(self) -> None:
        self._to_parent = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._sending = threading.Lock()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(take_stdin(),), daemon=True).start()

    @property
    def has_message(self) -> bool:
        """Whether `receive` would return at once."""
        return not self._lines.empty()

    def send(self, message: BaseModel) -> None:
        """Any thread may call this."""
        with self._sending:
            _write_line(self._to_parent, message)

    def receive[Received: BaseModel](self, message_type: type[Received]) -> Received:
        """Wait for the next message."""
        return message_type.model_validate_json(self._lines.get())

    def _listen(self, from_parent: IO[bytes]) -> None:
        """The pipe closes when the parent dies. This thread then ends the process, even in the middle of a kernel."""
        for line in from_parent:
            self._lines.put(line)
        _kill_children_of(os.getpid())
        os._exit(0)


def take_stdin() -> IO[bytes]:
    """Return standard input as a file that a thread may wait on, and leave an empty one in its place.

    On Windows, some native libraries, SciPy's among them, inspect standard input as they load, and hang while a thread
    is reading it. Jobs load libraries as they need them, so it would not be enough to import them first.
    """
    taken = os.fdopen(os.dup(0), "rb")
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    return taken


def _write_line(pipe: IO[bytes], message: BaseModel) -> None:
    pipe.write(message.model_dump_json().encode() + b"\n")
    pipe.flush()


def _kill_children_of(pid: int) -> None:
    """A child may start helpers, such as one that compiles kernels, and they would otherwise outlive it."""
    with contextlib.suppress(psutil.Error):
        for helper in psutil.Process(pid).children():
            with contextlib.suppress(psutil.Error):
                helper.kill()
