"""The API's side of its helpers. The lanes decide how many are at work."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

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
IDLE_SECONDS = 600
"""A helper that has had no errand for this long is ended."""
IDLE_SHARE = 0.25
"""A helper that still holds more of `max_job_bytes` after an errand is ended, which returns the memory."""


@dataclass(eq=False)
class _Helper:
    process: ChildProcess[Piece]
    workspace: str | None = None
    """That it served last, and whose models it therefore holds."""
    idle_since: float = field(default_factory=time.monotonic)


class Helpers:
    """Starts helpers when they are first needed, and keeps a few for the next errands."""

    def __init__(self, store: Store) -> None:
        self._settings = store.settings
        self._lock = threading.Lock()
        self._idle: list[_Helper] = []
        """The one that was used last is at the end."""
        self._busy: set[_Helper] = set()
        self._total_bytes = self._settings.max_helpers_bytes
        self._closed = threading.Event()
        threading.Thread(target=self._expire_idle, daemon=True).start()

    def run(self, errand: Errand, write: Write) -> None:
        """Wait for the errand's reply, and pass it to `write` in pieces. Several threads may call this at once."""
        helper = self._take(errand.workspace)
        try:
            helper.process.send(Heading(errand=type(errand).__name__, log_ids=logs.ids.get()))
            helper.process.send(errand)
            last = self._receive_reply(helper, write)
        except BaseException:
            helper.process.kill()
            raise
        finally:
            with self._lock:
                self._busy.remove(helper)
        helper.workspace = errand.workspace
        self._put_back(helper)
        if last.problem:
            raise Refusal.of(last.problem)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._end_idle_while(lambda: True)

    def _expire_idle(self) -> None:
        while not self._closed.wait(IDLE_SECONDS / 10):
            with self._lock:
                self._end_idle_while(lambda: time.monotonic() - self._idle[0].idle_since > IDLE_SECONDS)

    def _end_idle_while(self, condition: Callable[[], bool]) -> None:
        """Those that have been idle longest go first. Hold the lock."""
        while self._idle and condition():
            self._idle.pop(0).process.kill()

    def _is_over_total(self) -> bool:
        """Hold the lock."""
        return sum(helper.process.memory for helper in (*self._idle, *self._busy)) > self._total_bytes

    def _take(self, workspace: str) -> _Helper:
        """Prefer the workspace's own helper, and then an unused one, so that others keep their models loaded."""
        with self._lock:
            for ended in [helper for helper in self._idle if not helper.process.is_alive]:
                self._idle.remove(ended)
                ended.process.kill()
            if self._idle:
                own = [helper for helper in self._idle if helper.workspace == workspace]
                helper = own[-1] if own else self._idle[0]
                self._idle.remove(helper)
                if not self._idle and self._has_room_for_another(helper):
                    self._idle.append(self._start())  # So that the next caller need not wait for one to load.
            else:
                helper = self._start()
            self._busy.add(helper)
            return helper

    def _has_room_for_another(self, like: _Helper) -> bool:
        return sum(helper.process.memory for helper in self._busy) + 2 * like.process.memory <= self._total_bytes

    def _put_back(self, helper: _Helper) -> None:
        if helper.process.memory > IDLE_SHARE * self._settings.max_job_bytes:
            helper.process.kill()
            return
        with self._lock:
            helper.idle_since = time.monotonic()
            self._idle.append(helper)
            self._end_idle_while(lambda: len(self._idle) > MAX_IDLE_HELPERS or self._is_over_total())

    def _start(self) -> _Helper:
        process = ChildProcess(program.__name__, Piece, environment=thread_limits(slots=2))
        process.send(self._settings)
        return _Helper(process)

    def _receive_reply(self, helper: _Helper, write: Write) -> Piece:
        """Return the last piece."""
        deadline = time.monotonic() + self._settings.max_job_seconds
        most_bytes = min(self._settings.max_job_bytes, self._total_bytes)
        while True:
            try:
                piece = helper.process.receive(CHECK_SECONDS)
            except ChildDied:
                raise Refusal(Fault.UNAVAILABLE, "The process that was making the reply was lost. Try again.") from None
            if piece:
                write(piece.text.encode())
                if piece.is_last:
                    return piece
            elif helper.process.memory > most_bytes or time.monotonic() > deadline:
                raise TooLarge("The reply takes more memory or time than the service allows. Ask for less.")
            else:
                self._keep_within_total(helper)

    def _keep_within_total(self, helper: _Helper) -> None:
        """End idle helpers. If that is not enough, the largest one at work gives up, with a `Refusal`."""
        with self._lock:
            self._end_idle_while(self._is_over_total)
            if self._is_over_total() and helper is max(self._busy, key=lambda busy: busy.process.memory):
                raise Refusal(Fault.UNAVAILABLE, "Other replies are taking the memory for this one. Try again shortly.")


class InProcess:
    """Stands in for `Helpers` in a private service, which has no other caller to protect."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._models = ModelCache(store.blobs)

    def run(self, errand: Errand, write: Write) -> None:
        write(errand.run(self._store, self._models).encode())

    def close(self) -> None:
        pass
