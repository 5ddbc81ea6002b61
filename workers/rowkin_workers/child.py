"""The compute process: reads its settings and then orders on standard input, and ends when that closes."""

import gc
import itertools
import os
import queue
import sys
import threading
from typing import IO, Any

from rowkin_store import logs
from rowkin_store.blobs import Blobs
from rowkin_store.settings import Settings
from rowkin_workers.compute import kill_helpers
from rowkin_workers.orders import Message, Order


class _Link:
    """The pipes to the supervisor."""

    def __init__(self, source: IO[bytes], output: IO[bytes]) -> None:
        self.orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output, self._writing = output, threading.Lock()
        self._progress: dict[str, Any] | None = None
        """Of the order in hand."""
        threading.Thread(target=self._relay, args=(source,), daemon=True).start()

    def send(self, message: Message) -> None:
        with self._writing:
            if message.answer:
                self._progress = None
            elif message.event and message.event[0] == "progress":
                self._progress = message.event[1]
            self._write(message)

    def remark(self, aside: str = "") -> None:
        """Repeat the order's progress, if there is an order, with what holds it up."""
        with self._writing:
            if progress := self._progress:
                self._write(Message(event=("progress", progress | {"stage": progress["stage"] + aside})))

    def _write(self, message: Message) -> None:
        self._output.write(message.model_dump_json().encode() + b"\n")
        self._output.flush()

    def _relay(self, source: IO[bytes]) -> None:
        """The supervisor's death closes the pipe, and so ends this process even in the middle of a kernel."""
        for line in source:
            self._progress = {"fraction": 0, "stage": "starting"}
            self.orders.put(line)
        kill_helpers(os.getpid())
        os._exit(0)


def main(warm: bool) -> None:
    gc.disable()  # Collecting among the libraries' objects slows their import, and every job after it.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not reach the supervisor as a message.
    settings = Settings.model_validate_json(sys.stdin.buffer.readline() or sys.exit())
    logs.configure(settings.log_level)
    link, compiled = _Link(sys.stdin.buffer, output), itertools.count(1)

    from rowkin import warmup  # After the link is up, since these imports take a second.
    from rowkin.kernels import on_compiling
    from rowkin_workers.staging import Runner

    def compiling() -> None:
        link.remark(f" (first use: compiling kernel {(number := next(compiled))})")
        if number == 1 and (helper := warmup.compile_alongside(warmup.LATE_IN_A_SWEEP)):
            threading.Thread(target=helper.wait, daemon=True).start()

    on_compiling(compiling, link.remark)
    gc.freeze()
    gc.enable()
    runner, exercises = Runner(settings, Blobs(settings), link.send), warmup.warm_up() if warm else iter(())
    while True:
        while link.orders.empty() and not runner.is_mid_job and next(exercises, None):
            pass
        link.send(Message(answer=runner.carry_out(Order.model_validate_json(link.orders.get()))))


if __name__ == "__main__":
    main(warm="--warm" in sys.argv)
