"""The supervisor's handle on its compute process.

The numbers run apart so that a lease is renewed while native code is busy, and a cancel can always stop them.
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from typing import IO

import psutil

from rowkin.parallel import thread_count
from rowkin_store.settings import Settings
from rowkin_workers.orders import Message, Order


class Died(Exception):
    """The compute process ended without an answer."""


def kill_helpers(pid: int) -> None:
    """Those that a compute process started to compile beside it, which would otherwise outlive it."""
    with contextlib.suppress(psutil.Error):
        for helper in psutil.Process(pid).children():
            with contextlib.suppress(psutil.Error):
                helper.kill()


class ComputeProcess:
    def __init__(self, settings: Settings, warm: bool) -> None:
        self._settings, self._warm = settings, warm
        self._child: subprocess.Popen[bytes] | None = None
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    def start(self) -> None:
        """Unless it is running."""
        if self._child is None or self._child.poll() is not None:
            self.kill()
            threads = str(max(1, thread_count() // self._settings.slots))
            limits = dict.fromkeys(("ROWKIN_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), threads)
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "rowkin_workers.child", *(["--warm"] if self._warm else [])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | limits | {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"},
                start_new_session=True,  # Ctrl-C is for the supervisor, which then gives the task back.
            )
            self._messages = queue.SimpleQueue()
            threading.Thread(target=_listen, args=(self._child.stdout, self._messages), daemon=True).start()
            self._write(self._settings.model_dump_json())

    def send(self, order: Order) -> None:
        self.start()
        self._write(order.model_dump_json())

    def receive(self, timeout: float) -> Message | None:
        try:
            message = self._messages.get(timeout=timeout)
        except queue.Empty:
            return None
        if message is None:
            raise Died
        return message

    @property
    def memory(self) -> int:
        with contextlib.suppress(psutil.Error):
            return psutil.Process(self._child.pid).memory_info().rss if self._child else 0
        return 0

    def kill(self) -> None:
        if child := self._child:
            self._child = None
            if child.poll() is None:
                kill_helpers(child.pid)
            child.kill()
            child.wait()
            with contextlib.suppress(OSError):
                child.stdin.close()  # type: ignore[union-attr]

    def _write(self, line: str) -> None:
        assert self._child
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):  # The listener reports the death.
            self._child.stdin.write(line.encode() + b"\n")
            self._child.stdin.flush()


def _listen(output: IO[bytes], messages: "queue.SimpleQueue[Message | None]") -> None:
    try:
        with output:
            for line in output:
                if line.endswith(b"\n"):
                    messages.put(Message.model_validate_json(line))
    finally:
        messages.put(None)
