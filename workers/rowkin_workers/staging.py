"""Spreads one job over workers without the core knowing.

Each time the core calls `spread`, that is a stage: its pieces are dealt out as parts, and each part saves its answers.
A worker that gets a task replays the job up to that stage, loading the answers of earlier ones. It then stays paused
there in a thread, so its next task of the same job goes on from that point.
"""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any

from rowkin.errors import InvalidInput
from rowkin.host import Host
from rowkin.results import Preview
from rowkin_store import logs
from rowkin_store.blobs import Blobs
from rowkin_store.jobs import Event
from rowkin_store.problems import problem_of
from rowkin_store.settings import Settings
from rowkin_workers.orders import Answer, Message, Order
from rowkin_workers.transit import pack, unpack
from rowkin_workers.work import perform

log = logging.getLogger(__name__)

MOST_PARTS = 64
ANSWERS = "answers.npz"


class _Abandoned(BaseException):
    """Unwinds a paused job. It is no `Exception`, since the core carries on after those."""


class _Staged(Host):
    """One job in its thread. It is sent `orders`, and gives one of `answers` for each."""

    def __init__(self, order: Order, settings: Settings, blobs: Blobs, send: Callable[[Message], None]) -> None:
        self.id_prefix = f"cl{order.job_id.removeprefix('job')}_"
        self.memory = order.plan.memory
        self.max_k = order.plan.max_k
        self.shard_cells = order.plan.shard_cells
        self.is_spread = order.plan.is_spread
        self.order = order
        self.stage = 0
        self.orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._run, args=(settings,), daemon=True)
        self._blobs = blobs
        self._send = send
        self._in_part = False

    def can_go_on_with(self, order: Order) -> bool:
        """Whether the order is for this job, under the same plan, and at this stage or a later one."""
        is_same = order.job_id == self.order.job_id and order.plan == self.order.plan
        return is_same and self.stage <= len(order.saved)

    def progress(self, fraction: float, stage: str) -> None:
        self._emit("progress", {"fraction": round(fraction, 3), "stage": stage})

    def candidate(self, preview: Preview) -> None:
        self._emit("candidate", preview.model_dump())

    def spread(self, work: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any]:
        if not self.is_spread or self._in_part or threading.current_thread() is not self.thread:
            return super().spread(work, pieces)
        parts = min(len(pieces), MOST_PARTS)
        try:
            while self.stage >= len(self.order.saved):
                part = self.order.part
                if part is None:
                    self.answers.put(Answer(parts=parts))
                else:
                    self._do_part(work, pieces[part * len(pieces) // parts : (part + 1) * len(pieces) // parts])
                    self.answers.put(Answer())
                self._await_order()
            prefixes = self.order.saved[self.stage]
            self.stage += 1
            return [one for prefix in prefixes for one in unpack(self._blobs.get(f"{prefix}/{ANSWERS}"))]
        except Exception as error:
            self._fail(error)
            raise _Abandoned from None

    def _do_part(self, work: Callable[[Any], Any], pieces: Sequence[Any]) -> None:
        self._in_part = True
        answers = [work(piece) for piece in pieces]
        self._blobs.put(f"{self.order.prefix}/{ANSWERS}", pack(answers))
        self._in_part = False

    def _await_order(self) -> None:
        order = self.orders.get()
        if order is None:
            raise _Abandoned
        self.order = order

    def _emit(self, name: str, data: dict[str, Any]) -> None:
        """What a replay passes through has been told before."""
        is_new = self.stage >= len(self.order.saved) and (self.order.part is None or self._in_part)
        if is_new:
            self._send(Message(event=Event(name, data)))

    def _run(self, settings: Settings) -> None:
        logs.ids.set({"job_id": self.order.job_id})
        try:
            self.answers.put(perform(lambda: self.order, self, self._blobs, settings))
        except _Abandoned:
            pass
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, InvalidInput):
            log.error("The job failed.", exc_info=error)
        self.answers.put(Answer(error=problem_of(error)))


class Runner:
    """Carries out orders one at a time, keeping at most one job paused between them."""

    def __init__(self, settings: Settings, blobs: Blobs, send: Callable[[Message], None]) -> None:
        self._settings = settings
        self._blobs = blobs
        self._send = send
        self._job: _Staged | None = None

    @property
    def is_mid_job(self) -> bool:
        return self._job is not None

    def carry_out(self, order: Order) -> Answer:
        self._send(Message())  # The job's own time starts here, after the loading and the warm-up.
        job = self._job
        if job and job.can_go_on_with(order):
            job.orders.put(order)
        else:
            if job:
                job.orders.put(None)
                job.thread.join()
            job = _Staged(order, self._settings, self._blobs, self._send)
            self._job = job
            job.thread.start()
        answer = job.answers.get()
        if answer.error or answer.result:
            self._job = None
        return answer
