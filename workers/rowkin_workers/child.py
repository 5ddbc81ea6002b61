"""The program of the compute process. It receives its settings and then one order after another."""

import gc
import itertools
import sys
import threading
from typing import Any

from rowkin_store import logs
from rowkin_store.blobs import Blobs
from rowkin_store.child_process import ParentProcess
from rowkin_store.jobs import Event
from rowkin_store.settings import Settings
from rowkin_workers.orders import Message, Order

_STARTING = {"fraction": 0, "stage": "starting"}


class _SupervisorLink:
    """Passes orders and messages, and remembers the latest progress so that it can be repeated with a note."""

    def __init__(self, parent: ParentProcess) -> None:
        self._parent = parent
        self._lock = threading.Lock()
        self._progress: dict[str, Any] | None = None
        """None between orders."""

    def next_order(self) -> Order:
        order = self._parent.receive(Order)
        self._progress = _STARTING
        return order

    def send(self, message: Message) -> None:
        with self._lock:
            if message.answer:
                self._progress = None
            elif message.event and message.event.name == "progress":
                self._progress = message.event.data
            self._parent.send(message)

    def repeat_progress(self, note: str = "") -> None:
        """Send the progress again with `note` after its stage, if an order is running or waits behind the warm-up."""
        with self._lock:
            progress = self._progress
            if progress is None and self._parent.has_message:
                progress = _STARTING
            if progress:
                event = Event("progress", progress | {"stage": progress["stage"] + note})
                self._parent.send(Message(event=event, is_compiling=bool(note)))


def _report_compiling(link: _SupervisorLink) -> None:
    """Have each compilation of a kernel shown in the job's progress. The first also starts a helper that compiles."""
    from rowkin import warmup
    from rowkin.kernels.compilation import on_compiling

    numbers = itertools.count(1)

    def begin() -> None:
        number = next(numbers)
        link.repeat_progress(f" (first use: compiling kernel {number})")
        if number == 1:
            helper = warmup.compile_alongside(warmup.LATE_IN_A_SWEEP)
            if helper:
                threading.Thread(target=helper.wait, daemon=True).start()  # So that it leaves no zombie.

    on_compiling(begin, link.repeat_progress)


def main(warm: bool) -> None:
    gc.disable()  # Collecting among the libraries' objects slows their import, and every job after it.
    parent = ParentProcess()
    settings = parent.receive(Settings)
    logs.configure(settings.log_level)

    # These imports take a second. They come late so that the supervisor's first order is not left in a full pipe.
    from rowkin import warmup
    from rowkin_workers.staging import Runner

    link = _SupervisorLink(parent)
    _report_compiling(link)
    gc.freeze()
    gc.enable()

    runner = Runner(settings, Blobs(settings), link.send)
    warm_up_steps = warmup.warm_up() if warm else iter(())
    while True:
        while not parent.has_message and not runner.is_mid_job:
            if next(warm_up_steps, None) is None:
                break
        answer = runner.carry_out(link.next_order())
        link.send(Message(answer=answer))


if __name__ == "__main__":
    main(warm="--warm" in sys.argv)
