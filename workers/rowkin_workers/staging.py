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
from rowkin_workers.transit import OtherRelease, pack, unpack
from rowkin_workers.work import perform

log = logging.getLogger(__name__)

MOST_PARTS = 64


class _Abandoned(BaseException):
    """Unwinds a paused job. It is no `Exception`, since the core carries on after those."""


class _Outdated(BaseException):
    """Unwinds a job whose earlier stages were saved before an upgrade."""


class _Staged(Host):
    def __init__(self, order: Order, settings: Settings, blobs: Blobs, send: Callable[[Message], None]) -> None:
        self.order, self.stage, self._blobs, self._send, self._in_part = order, 0, blobs, send, False
        self.orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self.id_prefix, self.memory = f"cl{order.job_id.removeprefix('job')}_", settings.max_job_bytes * 7 // 8
        self.shard_cells = settings.shard_cells
        cells = sum(dataset.rows * len(dataset.columns) for dataset in order.datasets.values())
        is_large = cells > settings.shard_cells or len(order.request.get("datasets", [])) > 1
        self.is_spread = bool(order.saved) or order.part is not None or (bool(settings.broker_url) and is_large)
        self.thread = threading.Thread(target=self._run, args=(settings,), daemon=True)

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
                if (part := self.order.part) is not None:
                    self._in_part = True
                    answers = [
                        work(piece) for piece in pieces[part * len(pieces) // parts : (part + 1) * len(pieces) // parts]
                    ]
                    self._blobs.put(f"{self.order.prefix}/answers.npz", pack(answers))
                    self._in_part = False
                self.answers.put(Answer(parts=parts if part is None else None))
                self._await_order()
            self.stage += 1
            return [
                one
                for prefix in self.order.saved[self.stage - 1]
                for one in unpack(self._blobs.get(f"{prefix}/answers.npz"))
            ]
        except OtherRelease:
            raise _Outdated from None
        except Exception as error:
            self._fail(error)
            raise _Abandoned from None

    def _await_order(self) -> None:
        order = self.orders.get()
        if order is None:
            raise _Abandoned
        self.order = order

    def _perform(self, settings: Settings) -> Answer:
        try:
            return perform(lambda: self.order, self, self._blobs, settings)
        except _Outdated:
            log.warning("The job was begun by another release, and starts again on one worker.")
        # The parts that are left have nothing to do. The task that follows them does the whole job.
        while self.order.part is not None:
            self.answers.put(Answer())
            self._await_order()
        self.order = self.order.model_copy(update={"saved": []})
        self.is_spread = False
        return perform(lambda: self.order, self, self._blobs, settings)

    def _emit(self, name: str, data: dict[str, Any]) -> None:
        """What a replay passes through has been told before."""
        is_new = self.stage >= len(self.order.saved) and (self.order.part is None or self._in_part)
        if is_new:
            self._send(Message(event=Event(name, data)))

    def _run(self, settings: Settings) -> None:
        logs.ids.set({"job_id": self.order.job_id})
        try:
            self.answers.put(self._perform(settings))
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
        self._arguments = settings, blobs, send
        self._job: _Staged | None = None

    @property
    def is_mid_job(self) -> bool:
        return self._job is not None

    def carry_out(self, order: Order) -> Answer:
        if (job := self._job) and job.order.job_id == order.job_id and job.stage <= len(order.saved):
            job.orders.put(order)
        else:
            if job:
                job.orders.put(None)
                job.thread.join()
            self._job = job = _Staged(order, *self._arguments)
            job.thread.start()
        answer = job.answers.get()
        if answer.error or answer.result:
            self._job = None
        return answer
