"""The API's side of its helpers. The lanes decide how many are at work."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from rowkin.errors import TooLarge
from rowkin_app.helpers import program
from rowkin_app.helpers.errands import Errand
from rowkin_app.helpers.program import Heading, Piece
from rowkin_app.models import ModelCache
from rowkin_store import logs
from rowkin_store.child_process import ChildDied, ChildProcess
from rowkin_store.problems import Fault, Refusal
from rowkin_store.store import Store
from rowkin_workers.compute import thread_limits

Write = Callable[[bytes], object]

CHECK_SECONDS = 0.1
MAX_IDLE_HELPERS = 3
IDLE_SHARE = 0.25
"""A helper that still holds more of `max_job_bytes` after an errand is ended, which returns the memory."""


@dataclass(eq=False)
class _Helper:
    process: ChildProcess[Piece]
    workspace: str | None = None
    """That it served last, and whose models it therefore holds."""


class Helpers:
    """Starts helpers when they are first needed, and keeps a few for the next errands."""

    def __init__(self, store: Store) -> None:
        self._settings = store.settings
        self._lock = threading.Lock()
        self._idle: list[_Helper] = []
        """The one that was used last is at the end."""

    def run(self, errand: Errand, write: Write) -> None:
        """Wait for the errand's reply, and pass it to `write` in pieces. Several threads may call this at once."""
        helper = self._take(errand.workspace)
        try:
            helper.process.send(Heading(errand=type(errand).__name__, log_ids=logs.ids.get()))
            helper.process.send(errand)
            last = self._receive_reply(helper.process, write)
        except BaseException:
            helper.process.kill()
            raise
        helper.workspace = errand.workspace
        self._put_back(helper)
        if last.problem:
            raise Refusal.of(last.problem)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().process.kill()

    def _take(self, workspace: str) -> _Helper:
        """Prefer the workspace's own helper, and then an unused one, so that others keep their models loaded."""
        with self._lock:
            for ended in [helper for helper in self._idle if not helper.process.is_alive]:
                self._idle.remove(ended)
                ended.process.kill()
            own = [helper for helper in self._idle if helper.workspace == workspace]
            helper = own[-1] if own else next(iter(self._idle), None)
            if helper is None:
                return self._start()
            self._idle.remove(helper)
            if not self._idle:  # Helpers are in use, so the next caller should not wait for one to load.
                self._idle.append(self._start())
            return helper

    def _put_back(self, helper: _Helper) -> None:
        if helper.process.memory > IDLE_SHARE * self._settings.max_job_bytes:
            helper.process.kill()
            return
        with self._lock:
            self._idle.append(helper)
            surplus = self._idle.pop(0) if len(self._idle) > MAX_IDLE_HELPERS else None
        if surplus:
            surplus.process.kill()

    def _start(self) -> _Helper:
        process = ChildProcess(program.__name__, Piece, environment=thread_limits(slots=2))
        process.send(self._settings)
        return _Helper(process)

    def _receive_reply(self, process: ChildProcess[Piece], write: Write) -> Piece:
        """Return the last piece."""
        deadline = time.monotonic() + self._settings.max_job_seconds
        while True:
            try:
                piece = process.receive(CHECK_SECONDS)
            except ChildDied:
                raise Refusal(Fault.UNAVAILABLE, "The process that was making the reply was lost. Try again.") from None
            if piece:
                write(piece.text.encode())
                if piece.is_last:
                    return piece
            elif process.memory > self._settings.max_job_bytes or time.monotonic() > deadline:
                raise TooLarge("The reply takes more memory or time than a job may. Ask for less.")


class InProcess:
    """Stands in for `Helpers` in a private service, which has no other caller to protect."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._models = ModelCache(store.blobs)

    def run(self, errand: Errand, write: Write) -> None:
        write(errand.run(self._store, self._models).encode())

    def close(self) -> None:
        pass
